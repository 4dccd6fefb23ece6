<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Noise decides a bistable toggle switch</Title>
    <Details>
      Two transcription factors inhibit each other, so the circuit is bistable. Every cell starts undecided, and
      stochastic noise in gene expression tips it into one of two stable states: a bimodal, heterogeneous population
      with memory. Shows a stochastic differential equation (Langevin) with rand_norm, and InitCellLattice as an
      ensemble of independent cells.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="20, 20, 0"/>
      <BoundaryConditions>
        <Condition boundary="x" type="periodic"/>
        <Condition boundary="y" type="periodic"/>
      </BoundaryConditions>
      <Neighborhood>
        <Order>1</Order>
      </Neighborhood>
    </Lattice>
    <SpaceSymbol symbol="space"/>
  </Space>
  <Time>
    <StartTime value="0"/>
    <StopTime value="1000"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="synthesis" value="4"/>
    <Constant symbol="turnover" value="0.05" name="per minute"/>
    <Constant symbol="noise" value="0.02"/>
    <Variable symbol="x_wins" value="0" name="fraction of cells with x above y"/>
  </Global>
  <CellTypes>
    <CellType name="cell" class="biological">
      <Property symbol="x" value="1"/>
      <Property symbol="y" value="1"/>
      <!-- rand_norm in a DiffEqn is white noise, and needs a stochastic solver. Morpheus 2.2 scales it
           correctly only at a time-step of 1, so choose the unit of time to suit that. -->
      <System solver="Euler-Maruyama [stochastic, O(1)]" time-step="1">
        <DiffEqn symbol-ref="x">
          <Expression>turnover * (synthesis / (1 + y^2) - x) + rand_norm(0, noise)</Expression>
        </DiffEqn>
        <DiffEqn symbol-ref="y">
          <Expression>turnover * (synthesis / (1 + x^2) - y) + rand_norm(0, noise)</Expression>
        </DiffEqn>
      </System>
      <Mapper>
        <Input value="x &gt; y"/>
        <Output symbol-ref="x_wins" mapping="average"/>
      </Mapper>
    </CellType>
  </CellTypes>
  <CellPopulations>
    <Population type="cell" size="0">
      <!-- One cell on every site. -->
      <InitCellLattice/>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="100" decorate="true">
      <Terminal name="png"/>
      <Plot title="Factor x">
        <Cells value="x" min="0" max="4">
          <ColorMap>
            <Color value="0" color="blue"/>
            <Color value="1.4" color="white"/>
            <Color value="4" color="red"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="100">
      <Input>
        <Symbol symbol-ref="x"/>
        <Symbol symbol-ref="y"/>
      </Input>
      <Output>
        <TextOutput file-format="csv"/>
      </Output>
      <Restriction>
        <Celltype celltype="cell"/>
      </Restriction>
      <Plots>
        <Plot time-step="-1">
          <Style style="points" line-width="2"/>
          <Terminal terminal="png"/>
          <X-axis>
            <Symbol symbol-ref="x"/>
          </X-axis>
          <Y-axis>
            <Symbol symbol-ref="y"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
