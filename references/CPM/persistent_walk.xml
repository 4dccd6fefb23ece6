<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Random, persistent and directed migration</Title>
    <Details>
      Three kinds of single-cell motility. Random walkers barely move. Persistent cells keep their heading for a
      while, as fibroblasts do, and travel far in all directions. Directed cells drift along x, as in electrotaxis, so
      their mean squared displacement grows with the square of time. Shows PersistentMotion, DirectedMotion,
      MotilityReporter and CellArrows.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="160, 160, 0"/>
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
    <StopTime value="600"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Variable symbol="msd_random" value="0" name="random"/>
    <Variable symbol="msd_persistent" value="0" name="persistent"/>
    <Variable symbol="msd_directed" value="0" name="directed"/>
  </Global>
  <CellTypes>
    <CellType name="random" class="biological">
      <VolumeConstraint target="50" strength="1"/>
      <ConnectivityConstraint/>
      <PropertyVector symbol="velocity" value="0, 0, 0"/>
      <PropertyVector symbol="moved" value="0, 0, 0"/>
      <!-- Velocity is the mean over the last time-step. Displacement keeps counting across periodic boundaries. -->
      <MotilityReporter time-step="20">
        <Velocity symbol-ref="velocity"/>
        <Displacement symbol-ref="moved"/>
      </MotilityReporter>
      <Mapper>
        <Input value="moved.abs^2"/>
        <Output symbol-ref="msd_random" mapping="average"/>
      </Mapper>
    </CellType>
    <CellType name="persistent" class="biological">
      <VolumeConstraint target="50" strength="1"/>
      <ConnectivityConstraint/>
      <!-- The cell is pushed the way that it has moved during about the last decay-time. -->
      <PersistentMotion decay-time="40" strength="4"/>
      <PropertyVector symbol="velocity" value="0, 0, 0"/>
      <PropertyVector symbol="moved" value="0, 0, 0"/>
      <MotilityReporter time-step="20">
        <Velocity symbol-ref="velocity"/>
        <Displacement symbol-ref="moved"/>
      </MotilityReporter>
      <Mapper>
        <Input value="moved.abs^2"/>
        <Output symbol-ref="msd_persistent" mapping="average"/>
      </Mapper>
    </CellType>
    <CellType name="directed" class="biological">
      <VolumeConstraint target="50" strength="1"/>
      <ConnectivityConstraint/>
      <!-- The strength sets the speed; the length of the direction does not count. -->
      <DirectedMotion direction="1, 0, 0" strength="1"/>
      <PropertyVector symbol="velocity" value="0, 0, 0"/>
      <PropertyVector symbol="moved" value="0, 0, 0"/>
      <MotilityReporter time-step="20">
        <Velocity symbol-ref="velocity"/>
        <Displacement symbol-ref="moved"/>
      </MotilityReporter>
      <Mapper>
        <Input value="moved.abs^2"/>
        <Output symbol-ref="msd_directed" mapping="average"/>
      </Mapper>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction default="20">
      <!-- Touching a cell costs more than two contacts with the medium, so cells stay apart. -->
      <Contact type1="random" type2="medium" value="8"/>
      <Contact type1="persistent" type2="medium" value="8"/>
      <Contact type1="directed" type2="medium" value="8"/>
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
    <Population type="random" size="0">
      <InitRectangle mode="random" number-of-cells="12">
        <Dimensions origin="0, 0, 0" size="160, 160, 0"/>
      </InitRectangle>
    </Population>
    <Population type="persistent" size="0">
      <InitRectangle mode="random" number-of-cells="12">
        <Dimensions origin="0, 0, 0" size="160, 160, 0"/>
      </InitRectangle>
    </Population>
    <Population type="directed" size="0">
      <InitRectangle mode="random" number-of-cells="12">
        <Dimensions origin="0, 0, 0" size="160, 160, 0"/>
      </InitRectangle>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="50" decorate="true">
      <Terminal name="png"/>
      <Plot title="Cells and their velocities">
        <Cells value="cell.type" min="0" max="2">
          <ColorMap>
            <Color value="0" color="grey"/>
            <Color value="1" color="red"/>
            <Color value="2" color="skyblue"/>
          </ColorMap>
        </Cells>
        <CellArrows orientation="30 * velocity" style="1"/>
      </Plot>
    </Gnuplotter>
    <Logger time-step="20">
      <Input>
        <Symbol symbol-ref="msd_random"/>
        <Symbol symbol-ref="msd_persistent"/>
        <Symbol symbol-ref="msd_directed"/>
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
            <Symbol symbol-ref="msd_random"/>
            <Symbol symbol-ref="msd_persistent"/>
            <Symbol symbol-ref="msd_directed"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
