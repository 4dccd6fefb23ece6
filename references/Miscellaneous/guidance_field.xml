<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Cells follow a vector field</Title>
    <Details>
      Contact guidance or rheotaxis: a fixed field of directions, such as aligned collagen fibres or a flow, steers
      motile cells. This field is a vortex that leads onto a ring, so scattered cells collect there and circle
      anticlockwise. Shows a VectorField, its plot, and a VectorMapper that averages it under each cell.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="100, 100, 0"/>
      <BoundaryConditions>
        <Condition boundary="x" type="noflux"/>
        <Condition boundary="-x" type="noflux"/>
        <Condition boundary="y" type="noflux"/>
        <Condition boundary="-y" type="noflux"/>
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
    <Constant symbol="ring" value="30" name="radius"/>
    <Function symbol="r">
      <Expression>sqrt((space.x - 50)^2 + (space.y - 50)^2)</Expression>
    </Function>
    <!-- A quarter turn from the outward direction, and more outside the ring, less inside it. -->
    <Function symbol="course">
      <Expression>atan2(space.y - 50, space.x - 50) + pi / 2 + atan((r - ring) / 10)</Expression>
    </Function>
    <VectorField symbol="fibres" value="cos(course), sin(course), 0"/>
    <Variable symbol="off_ring" value="0" name="mean distance from the ring"/>
  </Global>
  <CellTypes>
    <CellType name="cell" class="biological">
      <VolumeConstraint target="40" strength="1"/>
      <ConnectivityConstraint/>
      <PropertyVector symbol="sensed" value="0, 0, 0"/>
      <VectorMapper>
        <Input value="fibres"/>
        <Output symbol-ref="sensed" mapping="average"/>
      </VectorMapper>
      <DirectedMotion direction="sensed" strength="2"/>
      <PropertyVector symbol="velocity" value="0, 0, 0"/>
      <MotilityReporter time-step="50">
        <Velocity symbol-ref="velocity"/>
      </MotilityReporter>
      <Mapper>
        <Input value="abs(sqrt((cell.center.x - 50)^2 + (cell.center.y - 50)^2) - ring)"/>
        <Output symbol-ref="off_ring" mapping="average"/>
      </Mapper>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <Contact type1="cell" type2="cell" value="14"/>
      <Contact type1="cell" type2="medium" value="6"/>
    </Interaction>
    <ShapeSurface scaling="norm">
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </ShapeSurface>
    <MonteCarloSampler stepper="edgelist">
      <MCSDuration value="1"/>
      <MetropolisKinetics temperature="5"/>
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </MonteCarloSampler>
  </CPM>
  <CellPopulations>
    <Population type="cell" size="0">
      <InitRectangle mode="random" number-of-cells="16">
        <Dimensions origin="5, 5, 0" size="90, 90, 0"/>
      </InitRectangle>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="50" decorate="true">
      <Terminal name="png"/>
      <Plot title="Cells and fibres">
        <VectorField value="4 * fibres" coarsening="7" color="grey"/>
        <Cells value="cell.type" min="0" max="1">
          <ColorMap>
            <Color value="0" color="orange"/>
            <Color value="1" color="white"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="10">
      <Input>
        <Symbol symbol-ref="off_ring"/>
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
            <Symbol symbol-ref="off_ring"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
