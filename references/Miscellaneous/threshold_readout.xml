<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Thresholds turn a gradient into stripes of fate</Title>
    <Details>
      Wolpert's French flag: fixed cells read the local level of a signal that spreads from one edge, and adopt one
      of three identities by two thresholds, as in the dorsoventral patterning of the neural tube by Sonic hedgehog.
      Shows a Mapper from a field to cells, an Equation with nested conditions, and a ColorMap.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="90, 48, 0"/>
      <BoundaryConditions>
        <Condition boundary="x" type="noflux"/>
        <Condition boundary="-x" type="noflux"/>
        <Condition boundary="y" type="noflux"/>
        <Condition boundary="-y" type="noflux"/>
      </BoundaryConditions>
      <Neighborhood>
        <Order>1</Order>
      </Neighborhood>
    </Lattice>
    <SpaceSymbol symbol="space"/>
  </Space>
  <Time>
    <StartTime value="0"/>
    <StopTime value="600"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="high" value="0.4"/>
    <Constant symbol="low" value="0.15"/>
    <Field symbol="signal" value="0">
      <Diffusion rate="2"/>
    </Field>
    <System solver="Euler [fixed, O(1)]" time-step="0.25">
      <!-- A comparison is 1 or 0, so it confines the source to the first three columns. -->
      <DiffEqn symbol-ref="signal">
        <Expression>(space.x &lt; 3) * (1 - signal) - 0.002 * signal</Expression>
      </DiffEqn>
    </System>
  </Global>
  <CellTypes>
    <CellType name="cell" class="biological">
      <Property symbol="sensed" value="0"/>
      <Property symbol="fate" value="0"/>
      <Mapper>
        <Input value="signal"/>
        <Output symbol-ref="sensed" mapping="average"/>
      </Mapper>
      <Equation symbol-ref="fate">
        <Expression>if(sensed &gt; high, 2, if(sensed &gt; low, 1, 0))</Expression>
      </Equation>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CellPopulations>
    <Population type="cell" size="0">
      <InitCellObjects mode="distance">
        <Arrangement repetitions="15, 8, 1" displacements="6, 6, 0">
          <Box origin="0, 0, 0" size="6, 6, 0"/>
        </Arrangement>
      </InitCellObjects>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="50" decorate="true">
      <Terminal name="png"/>
      <Plot title="Fate">
        <Cells value="fate" min="0" max="2">
          <ColorMap>
            <Color value="0" color="red"/>
            <Color value="1" color="white"/>
            <Color value="2" color="blue"/>
          </ColorMap>
        </Cells>
      </Plot>
      <Plot title="Signal">
        <Field symbol-ref="signal" min="0" max="1"/>
      </Plot>
    </Gnuplotter>
    <Logger time-step="50">
      <Input>
        <Symbol symbol-ref="cell.center.x"/>
        <Symbol symbol-ref="sensed"/>
        <Symbol symbol-ref="fate"/>
      </Input>
      <Output>
        <TextOutput file-format="csv"/>
      </Output>
      <Restriction>
        <Celltype celltype="cell"/>
      </Restriction>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
