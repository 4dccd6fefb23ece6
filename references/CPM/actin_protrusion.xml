<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Actin feedback makes cells crawl</Title>
    <Details>
      The Act model of Niculescu, Textor and de Boer: a site that a cell has just gained stays active for a while, and
      active regions protrude more. This local feedback polarises cells into a lamellipodium and a rear, and they
      crawl like keratocytes or leukocytes without any cue. With protrusion = 0 they only wobble. Shows Protrusion
      with its Field, SurfaceConstraint and ConnectivityConstraint.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="140, 140, 0"/>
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
    <StopTime value="800"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="protrusion" value="220" name="strength of the feedback"/>
    <Constant symbol="memory" value="30" name="steps for which a site stays active"/>
    <!-- Protrusion writes this field itself; it needs no equation. -->
    <Field symbol="activity" value="0"/>
    <Variable symbol="speed" value="0" name="mean speed"/>
  </Global>
  <CellTypes>
    <CellType name="cell" class="biological">
      <VolumeConstraint target="250" strength="3"/>
      <!-- Without these two, a strong protrusion tears itself off the cell. -->
      <SurfaceConstraint mode="aspherity" target="1.2" strength="2"/>
      <ConnectivityConstraint/>
      <!-- A short memory gives amoeboid cells that often turn; a long one gives broad cells that keep their
           course. -->
      <Protrusion field="activity" maximum="memory" strength="protrusion"/>
      <PropertyVector symbol="velocity" value="0, 0, 0"/>
      <MotilityReporter time-step="40">
        <Velocity symbol-ref="velocity"/>
      </MotilityReporter>
      <Mapper>
        <Input value="velocity.abs"/>
        <Output symbol-ref="speed" mapping="average"/>
      </Mapper>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <Contact type1="cell" type2="cell" value="60"/>
      <Contact type1="cell" type2="medium" value="20"/>
    </Interaction>
    <ShapeSurface scaling="norm">
      <Neighborhood>
        <Order>3</Order>
      </Neighborhood>
    </ShapeSurface>
    <MonteCarloSampler stepper="edgelist">
      <MCSDuration value="1"/>
      <MetropolisKinetics temperature="20"/>
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </MonteCarloSampler>
  </CPM>
  <CellPopulations>
    <Population type="cell" size="0">
      <InitCellObjects mode="distance">
        <Arrangement repetitions="3, 2, 1" displacements="46, 70, 0">
          <Sphere center="23, 35, 0" radius="9"/>
        </Arrangement>
      </InitCellObjects>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="50" decorate="true">
      <Terminal name="png"/>
      <Plot title="Actin activity">
        <Field symbol-ref="activity" min="0" max="30">
          <ColorMap>
            <Color value="0" color="white"/>
            <Color value="15" color="gold"/>
            <Color value="30" color="red"/>
          </ColorMap>
        </Field>
        <Cells value="cell.type" min="0" max="1" opacity="0.2">
          <ColorMap>
            <Color value="0" color="blue"/>
            <Color value="1" color="white"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="40">
      <Input>
        <Symbol symbol-ref="speed"/>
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
            <Symbol symbol-ref="speed"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
