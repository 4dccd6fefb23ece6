<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Differential adhesion sorts two tissues</Title>
    <Details>
      Cell sorting in the cellular Potts model (Graner-Glazier). Two cell types are mixed at random in an aggregate.
      The cohesive type has the lower contact energy, so it clusters inside and the other type engulfs it:
      segregation by surface tension, as in Steinberg's differential adhesion hypothesis. Shows CellType,
      VolumeConstraint, Interaction, Contact and InitRectangle.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="90, 90, 0"/>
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
    <StopTime value="3000"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <CellTypes>
    <!-- A cell has no size of its own: the volume constraint holds it near the target, in lattice sites. -->
    <CellType name="cohesive" class="biological">
      <VolumeConstraint target="50" strength="1"/>
    </CellType>
    <CellType name="loose" class="biological">
      <VolumeConstraint target="50" strength="1"/>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <!-- A low energy means strong adhesion. Types separate when the mixed contact costs more than the mean of
           the two like contacts; the type that pays less to touch the medium ends outside. -->
      <Contact type1="cohesive" type2="cohesive" value="6"/>
      <Contact type1="cohesive" type2="loose" value="16"/>
      <Contact type1="loose" type2="loose" value="14"/>
      <Contact type1="cohesive" type2="medium" value="24"/>
      <Contact type1="loose" type2="medium" value="12"/>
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
    <Population type="cohesive" size="0">
      <!-- Each cell starts as one site and swells to its target within a few steps. -->
      <InitRectangle mode="random" number-of-cells="32">
        <Dimensions origin="17, 17, 0" size="56, 56, 0"/>
      </InitRectangle>
    </Population>
    <Population type="loose" size="0">
      <InitRectangle mode="random" number-of-cells="40">
        <Dimensions origin="17, 17, 0" size="56, 56, 0"/>
      </InitRectangle>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="250" decorate="true">
      <Terminal name="png"/>
      <Plot title="Cell type">
        <Cells value="cell.type" min="0" max="1">
          <ColorMap>
            <Color value="0" color="dark-green"/>
            <Color value="1" color="gold"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="250">
      <Input>
        <Symbol symbol-ref="cell.type"/>
        <Symbol symbol-ref="cell.center.x"/>
        <Symbol symbol-ref="cell.center.y"/>
      </Input>
      <Output>
        <TextOutput file-format="csv"/>
      </Output>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
