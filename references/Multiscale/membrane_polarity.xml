<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>A membrane reaction polarises a cell and steers it</Title>
    <Details>
      Wave pinning, after Mori, Jilkine and Edelstein-Keshet: an active Rho GTPase on the membrane recruits more of
      itself from a limited cytosolic pool. A brief cue grows into a stable cap, which outlasts the cue and leads the
      migrating cell. With feedback = 0 the cap fades and the cell stays put. Shows MembraneLattice, a diffusing
      MembraneProperty, and a Mapper with Polarity that feeds DirectedMotion.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="100, 100, 0"/>
      <BoundaryConditions>
        <Condition boundary="x" type="periodic"/>
        <Condition boundary="y" type="periodic"/>
      </BoundaryConditions>
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </Lattice>
    <SpaceSymbol symbol="space"/>
    <MembraneLattice>
      <Resolution symbol="points" value="60"/>
      <!-- membrane.phi is the angle around the cell. -->
      <SpaceSymbol symbol="membrane"/>
    </MembraneLattice>
  </Space>
  <Time>
    <StartTime value="0"/>
    <StopTime value="250"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="feedback" value="1"/>
    <Constant symbol="total" value="2.3" name="active and inactive GTPase"/>
    <!-- A default outside the cells lets the plot treat the membrane as a field. -->
    <Constant symbol="active" value="0"/>
    <Variable symbol="polarisation" value="0"/>
  </Global>
  <CellTypes>
    <CellType name="cell" class="biological">
      <VolumeConstraint target="200" strength="1"/>
      <SurfaceConstraint mode="aspherity" target="1" strength="1"/>
      <!-- Each cell's cue points away from the middle of the lattice. -->
      <Property symbol="cue" value="atan2(cell.center.y - 50, cell.center.x - 50)"/>
      <MembraneProperty symbol="active" value="0.2">
        <Diffusion rate="0.1"/>
      </MembraneProperty>
      <Property symbol="bound" value="0.2" name="mean of the active form"/>
      <PropertyVector symbol="heading" value="0, 0, 0"/>
      <Mapper>
        <Input value="active"/>
        <Output symbol-ref="bound" mapping="average"/>
        <Polarity symbol-ref="heading"/>
      </Mapper>
      <System solver="Heun [fixed, O(2)]" time-step="0.2">
        <!-- The inactive form diffuses so fast that one number describes it. -->
        <Intermediate symbol="pool" value="total - bound"/>
        <Intermediate symbol="stimulus" value="0.2 * (time &lt; 20) * (cos(membrane.phi - cue) &gt; 0.7)"/>
        <DiffEqn symbol-ref="active">
          <Expression>pool * (0.067 + stimulus + feedback * active^2 / (1 + active^2)) - active</Expression>
        </DiffEqn>
      </System>
      <DirectedMotion direction="heading" strength="3 * heading.abs"/>
      <Mapper>
        <Input value="heading.abs"/>
        <Output symbol-ref="polarisation" mapping="average"/>
      </Mapper>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <Contact type1="cell" type2="cell" value="16"/>
      <Contact type1="cell" type2="medium" value="6"/>
    </Interaction>
    <ShapeSurface scaling="norm">
      <Neighborhood>
        <Order>3</Order>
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
      <InitCellObjects mode="distance">
        <Arrangement repetitions="2, 2, 1" displacements="24, 24, 0">
          <Sphere center="38, 38, 0" radius="8"/>
        </Arrangement>
      </InitCellObjects>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="25" decorate="true">
      <Terminal name="png"/>
      <Plot title="Active GTPase">
        <Field symbol-ref="active" min="0" max="1.5">
          <ColorMap>
            <Color value="0" color="white"/>
            <Color value="1.5" color="red"/>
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
    <Logger time-step="5">
      <Input>
        <Symbol symbol-ref="polarisation"/>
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
            <Symbol symbol-ref="polarisation"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
