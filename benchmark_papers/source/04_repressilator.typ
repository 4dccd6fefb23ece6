#import "template.typ": *
#show: paper.with(
  title: [Oscillations in a ring of three repressors],
  abstract: [Three genes, each of which represses the next, make a clock. We restate the deterministic model of the
    repressilator of Elowitz and Leibler. A small imbalance grows into sustained oscillations, in which the three
    proteins peak in turn.],
)
#result[The repressilator oscillates. (A) The three proteins over time. (B) The same trajectory in the plane of LacI
  and TetR spirals out to a limit cycle.]

= Introduction
Elowitz and Leibler [1] built a synthetic gene circuit in _Escherichia coli_ from three transcriptional repressors. LacI
represses _tetR_, TetR represses _cI_, and CI represses _lacI_. The ring is a negative feedback loop with a delay, since
each step needs transcription and translation. Their design rested on the model below.

= Model
Number the genes 1 (_lacI_), 2 (_tetR_) and 3 (_cI_). The mRNA $m_i$ and the protein $p_i$ of each obey
$ (dif m_i) / (dif t) = alpha / (1 + p_j^n) + alpha_0 - m_i, $
$ (dif p_i) / (dif t) = beta (m_i - p_i), $
where $j$ is the gene that represses gene $i$: the pairs $(i, j)$ are (1, 3), (2, 1) and (3, 2). Time is measured in
lifetimes of the mRNA, and protein in units of the amount that halves transcription. The mRNA is scaled so that it
equals its protein at a steady state. The cell is well mixed, so the model has no space.

We start without mRNA and with $p_1 = 6$, $p_2 = p_3 = 5$. Some imbalance is needed, because three equal genes would
stay equal. We integrate with the fourth-order Runge--Kutta method and a step of 0.02, up to time 300.

#colbreak()
#parameters(
  [Parameters, all dimensionless.],
  $alpha$, [transcription without repressor], [216],
  $alpha_0$, [leak under full repression], [0.216],
  $beta$, [decay of protein relative to mRNA], [0.2],
  $n$, [Hill coefficient], [2],
)

= Results
The only steady state, with every protein near 6, is unstable. The amplitude grows for about four cycles and then stays
constant (Figure 1A). On the limit cycle (Figure 1B) the period is about 43, and each protein swings between about 1
and 60. The peaks follow each other a third of a period apart, in the order LacI, CI, TetR: LacI shuts off TetR, which
releases CI.

As a control, without cooperative binding ($n = 1$) the oscillations die out.

#references[Elowitz MB, Leibler S (2000). A synthetic oscillatory network of transcriptional regulators. _Nature_ 403,
  335--338. doi:10.1038/35002125]
