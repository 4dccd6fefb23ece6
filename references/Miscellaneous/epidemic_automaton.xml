<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>An epidemic as a cellular automaton</Title>
    <Details>
      A probabilistic cellular automaton of infection: susceptible, infected and recovered (SIR) sites on a grid. A
      virus spreads from one focus to neighbouring cells as a plaque, with recovered cells behind its ring. Shows
      discrete states updated synchronously by a Rule, a Moore neighbourhood, and InitCellLattice.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="50, 50, 0"/>
      <BoundaryConditions>
        <Condition boundary="x" type="periodic"/>
        <Condition boundary="y" type="periodic"/>
      </BoundaryConditions>
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </Lattice>
    <SpaceSymbol symbol="space"/>
  </Space>
  <Time>
    <StartTime value="0"/>
    <StopTime value="50"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="transmission" value="0.1" name="chance per infected neighbour and step"/>
    <Constant symbol="recovery" value="0.2" name="chance per step"/>
    <!-- The default for neighbours that are medium, which has no such property. -->
    <Constant symbol="state" value="0"/>
    <Variable symbol="infected" value="0"/>
    <Variable symbol="recovered" value="0"/>
  </Global>
  <CellTypes>
    <CellType name="site" class="biological">
      <Property symbol="state" value="abs(cell.center.x - 25) &lt; 2 and abs(cell.center.y - 25) &lt; 2" name="0 susceptible, 1 infected, 2 recovered"/>
      <Property symbol="exposure" value="0" name="infected neighbours"/>
      <NeighborhoodReporter>
        <Input value="state == 1" scaling="cell"/>
        <Output symbol-ref="exposure" mapping="sum"/>
      </NeighborhoodReporter>
      <!-- Rules are applied once per time-step, to all cells at once. -->
      <System solver="Euler [fixed, O(1)]" time-step="1">
        <Intermediate symbol="chance" value="if(state == 0, 1 - (1 - transmission)^exposure, if(state == 1, recovery, 0))"/>
        <Rule symbol-ref="state">
          <Expression>state + (rand_uni(0, 1) &lt; chance)</Expression>
        </Rule>
      </System>
      <Mapper>
        <Input value="state == 1"/>
        <Output symbol-ref="infected" mapping="sum"/>
      </Mapper>
      <Mapper>
        <Input value="state == 2"/>
        <Output symbol-ref="recovered" mapping="sum"/>
      </Mapper>
    </CellType>
  </CellTypes>
  <CellPopulations>
    <Population type="site" size="0">
      <InitCellLattice/>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="5" decorate="true">
      <Terminal name="png"/>
      <Plot title="State">
        <Cells value="state" min="0" max="2">
          <ColorMap>
            <Color value="0" color="white"/>
            <Color value="1" color="red"/>
            <Color value="2" color="grey"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="1">
      <Input>
        <Symbol symbol-ref="infected"/>
        <Symbol symbol-ref="recovered"/>
      </Input>
      <Output>
        <TextOutput file-format="csv"/>
      </Output>
      <Plots>
        <Plot time-step="-1">
          <Style style="lines" line-width="2"/>
          <Terminal terminal="png"/>
          <X-axis>
            <Symbol symbol-ref="time"/>
          </X-axis>
          <Y-axis>
            <Symbol symbol-ref="infected"/>
            <Symbol symbol-ref="recovered"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
