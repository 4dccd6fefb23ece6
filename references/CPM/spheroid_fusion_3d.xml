<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Two spheroids fuse in three dimensions</Title>
    <Details>
      Two multicellular spheroids, or organoids, touch and coalesce like liquid drops: the neck between them widens
      as the tissue rounds up. A 3D cellular Potts model on a cubic lattice. Shows InitCircle filling a ball, a plot
      of one slice, and a Mapper over cells.
    </Details>
  </Description>
  <Space>
    <Lattice class="cubic">
      <Size symbol="size" value="44, 32, 32"/>
      <BoundaryConditions>
        <Condition boundary="x" type="noflux"/>
        <Condition boundary="-x" type="noflux"/>
        <Condition boundary="y" type="noflux"/>
        <Condition boundary="-y" type="noflux"/>
        <Condition boundary="z" type="noflux"/>
        <Condition boundary="-z" type="noflux"/>
      </BoundaryConditions>
      <Neighborhood>
        <Order>2</Order>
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
    <Variable symbol="spread" value="0" name="variance of the cells' x positions"/>
  </Global>
  <CellTypes>
    <CellType name="cell" class="biological">
      <VolumeConstraint target="64" strength="0.5"/>
      <Property symbol="origin" value="0" name="the spheroid that the cell came from"/>
      <Mapper>
        <Input value="cell.center.x"/>
        <Output symbol-ref="spread" mapping="variance"/>
      </Mapper>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <!-- The tissue's surface tension is the medium contact minus half the cell contact. -->
      <Contact type1="cell" type2="cell" value="6"/>
      <Contact type1="cell" type2="medium" value="8"/>
    </Interaction>
    <ShapeSurface scaling="norm">
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </ShapeSurface>
    <MonteCarloSampler stepper="edgelist">
      <MCSDuration value="1"/>
      <MetropolisKinetics temperature="6"/>
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </MonteCarloSampler>
  </CPM>
  <CellPopulations>
    <Population type="cell" size="0">
      <InitCircle mode="random" number-of-cells="32">
        <Dimensions center="14, 16, 16" radius="7"/>
      </InitCircle>
      <InitCircle mode="random" number-of-cells="32">
        <Dimensions center="30, 16, 16" radius="7"/>
      </InitCircle>
      <InitProperty symbol-ref="origin">
        <Expression>cell.center.x &gt; size.x / 2</Expression>
      </InitProperty>
    </Population>
  </CellPopulations>
  <Analysis>
    <!-- A 3D model is drawn one z slice at a time. -->
    <Gnuplotter time-step="50" decorate="true">
      <Terminal name="png"/>
      <Plot title="Slice through the middle" slice="16">
        <Cells value="origin" min="0" max="1">
          <ColorMap>
            <Color value="0" color="orange"/>
            <Color value="1" color="skyblue"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="10">
      <Input>
        <Symbol symbol-ref="spread"/>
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
            <Symbol symbol-ref="spread"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
