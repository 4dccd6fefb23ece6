#import "template.typ": *
#show: paper.with(
  title: [Lateral inhibition by Delta and Notch in a sheet of cells],
  abstract: [In many epithelia single cells take on a special fate and keep their neighbours from doing the same. We
    restate the feedback model of Collier, Monk, Maini and Lewis. Nearly identical cells settle into a fine-grained
    pattern in which each high-Delta cell is surrounded by high-Notch cells.],
)
#result[A salt-and-pepper pattern forms. (A--C) Delta activity of each cell at times 20, 60 and 120. (D) Delta activity
  over time in 40 of the cells.]

= Introduction
The ligand Delta sits in the cell membrane and activates the receptor Notch on cells that touch it. Active Notch in turn
lowers a cell's own Delta. Collier and colleagues [1] showed that this loop between neighbours is enough to amplify
small differences into two distinct fates. Nothing diffuses, and the cells neither move nor divide.

= Model
Each cell $i$ has a Notch activity $n_i$ and a Delta activity $d_i$, both between 0 and 1. With time measured in
lifetimes of Notch,
$ (dif n_i) / (dif t) = s_i^k / (a + s_i^k) - n_i, $
$ (dif d_i) / (dif t) = nu (1 / (1 + b n_i^h) - d_i). $
The signal $s_i$ is the mean Delta activity of the six neighbours $N(i)$ of the cell,
$ s_i = 1 / 6 sum_(j in N(i)) d_j. $

The tissue is a hexagonal array of $24 times 24$ cells with periodic boundaries. Each $n_i$ and $d_i$ starts at an
independent value from the uniform distribution on $[0.9, 1]$. We integrate with the fourth-order Runge--Kutta method
and a step of 0.05, up to time 120. A cell has the primary fate if its Delta activity ends above 0.5.

#colbreak()
#parameters(
  [Parameters, all dimensionless.],
  $a$, [threshold of Notch activation], [0.01],
  $b$, [strength of Delta repression], [100],
  $k$, [Hill coefficient of activation], [2],
  $h$, [Hill coefficient of repression], [2],
  $nu$, [decay rate of Delta relative to Notch], [1],
)

= Results
At first all cells inhibit each other, and Delta falls to a nearly uniform level below 0.1 (Figure 1A). This state is
unstable. Differences between neighbours grow slowly, and at around time 60 the cells split into two groups (Figure 1B,
D). In the final pattern between a quarter and a third of the cells have the primary fate, with Delta near 1 and Notch
near 0. No two of them touch (Figure 1C). A perfect pattern would hold exactly one third; the shortfall lies along the
seams between patches that formed independently.

As a control, with weak repression ($b = 2$) all cells stay alike.

#references[Collier JR, Monk NAM, Maini PK, Lewis JH (1996). Pattern formation by lateral inhibition with feedback: a
  mathematical model of Delta--Notch intercellular signalling. _Journal of Theoretical Biology_ 183, 429--446.
  doi:10.1006/jtbi.1996.0233]
