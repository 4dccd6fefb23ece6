<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Cells migrate up a chemoattractant gradient</Title>
    <Details>
      Directed migration by chemotaxis: motile cells such as neutrophils crawl up a fixed, linear gradient of
      chemoattractant, while control cells without the receptor only perform a random walk. Shows Chemotaxis,
      SurfaceConstraint, a static Field and a Logger plot of trajectories.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="160, 80, 0"/>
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
    <StopTime value="1200"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <!-- A Field without Diffusion or a System keeps its initial values. -->
    <Field symbol="attractant" value="space.x / size.x"/>
  </Global>
  <CellTypes>
    <CellType name="responder" class="biological">
      <VolumeConstraint target="60" strength="1"/>
      <!-- In aspherity mode the target is the perimeter relative to a circle of the same area. -->
      <SurfaceConstraint mode="aspherity" target="1.1" strength="0.5"/>
      <!-- A move gains strength times the difference in the field between the two sites, so a shallow gradient
           needs a large strength. -->
      <Chemotaxis field="attractant" strength="300"/>
    </CellType>
    <CellType name="control" class="biological">
      <VolumeConstraint target="60" strength="1"/>
      <SurfaceConstraint mode="aspherity" target="1.1" strength="0.5"/>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <!-- Touching a cell costs more than two contacts with the medium, so cells stay apart. -->
      <Contact type1="responder" type2="medium" value="5"/>
      <Contact type1="control" type2="medium" value="5"/>
      <Contact type1="responder" type2="responder" value="14"/>
      <Contact type1="responder" type2="control" value="14"/>
      <Contact type1="control" type2="control" value="14"/>
    </Interaction>
    <ShapeSurface scaling="norm">
      <Neighborhood>
        <Order>3</Order>
      </Neighborhood>
    </ShapeSurface>
    <MonteCarloSampler stepper="edgelist">
      <MCSDuration value="1"/>
      <MetropolisKinetics temperature="4"/>
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </MonteCarloSampler>
  </CPM>
  <CellPopulations>
    <Population type="responder" size="0">
      <InitCellObjects mode="distance">
        <Arrangement repetitions="1, 4, 1" displacements="0, 18, 0">
          <Sphere center="15, 10, 0" radius="4"/>
        </Arrangement>
      </InitCellObjects>
    </Population>
    <Population type="control" size="0">
      <InitCellObjects mode="distance">
        <Arrangement repetitions="1, 4, 1" displacements="0, 18, 0">
          <Sphere center="15, 19, 0" radius="4"/>
        </Arrangement>
      </InitCellObjects>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="100" decorate="true">
      <Terminal name="png"/>
      <Plot title="Responders (red) and controls (grey)">
        <Field symbol-ref="attractant" min="0" max="1">
          <ColorMap>
            <Color value="0" color="white"/>
            <Color value="1" color="skyblue"/>
          </ColorMap>
        </Field>
        <Cells value="cell.type" min="0" max="1">
          <ColorMap>
            <Color value="0" color="red"/>
            <Color value="1" color="grey"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="20">
      <Input>
        <Symbol symbol-ref="cell.center.x"/>
        <Symbol symbol-ref="cell.center.y"/>
      </Input>
      <Output>
        <TextOutput file-format="csv"/>
      </Output>
      <Restriction>
        <Celltype celltype="responder"/>
      </Restriction>
      <Plots>
        <Plot time-step="-1">
          <Style style="points" line-width="2"/>
          <Terminal terminal="png"/>
          <X-axis minimum="0" maximum="160">
            <Symbol symbol-ref="cell.center.x"/>
          </X-axis>
          <Y-axis minimum="0" maximum="80">
            <Symbol symbol-ref="cell.center.y"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
