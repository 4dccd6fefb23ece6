<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>A colony grows by cell division</Title>
    <Details>
      Proliferation from a single founder: each cell grows, and divides by mitosis when it has doubled its area. The
      population increases exponentially into a round monolayer colony, coloured by generation in the lineage. Shows
      Property, a growth equation in a cell, CellDivision with Triggers, InitCircle and InitProperty.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="120, 120, 0"/>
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
    <StopTime value="700"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="birth_area" value="40"/>
  </Global>
  <CellTypes>
    <CellType name="cell" class="biological">
      <Property symbol="target" value="birth_area" name="target area"/>
      <Property symbol="generation" value="0"/>
      <Property symbol="growth" value="0.4" name="sites per time unit"/>
      <VolumeConstraint target="target" strength="1"/>
      <System solver="Euler [fixed, O(1)]" time-step="1">
        <DiffEqn symbol-ref="target">
          <Expression>growth</Expression>
        </DiffEqn>
      </System>
      <CellDivision division-plane="minor">
        <!-- The minor plane cuts across the long axis. Triggers run once in each daughter, which otherwise
             inherits every property. -->
        <Condition>cell.volume &gt;= 2 * birth_area</Condition>
        <Triggers>
          <Rule symbol-ref="target">
            <Expression>target / 2</Expression>
          </Rule>
          <Rule symbol-ref="generation">
            <Expression>generation + 1</Expression>
          </Rule>
          <Rule symbol-ref="growth">
            <Expression>rand_uni(0.3, 0.5)</Expression>
          </Rule>
        </Triggers>
      </CellDivision>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <Contact type1="cell" type2="cell" value="8"/>
      <Contact type1="cell" type2="medium" value="6"/>
    </Interaction>
    <ShapeSurface scaling="norm">
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </ShapeSurface>
    <MonteCarloSampler stepper="edgelist">
      <MCSDuration value="1"/>
      <MetropolisKinetics temperature="3"/>
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </MonteCarloSampler>
  </CPM>
  <CellPopulations>
    <Population type="cell" size="0">
      <InitCircle mode="random" number-of-cells="1">
        <Dimensions center="60, 60, 0" radius="1"/>
      </InitCircle>
      <!-- InitProperty overrides a property for the cells of this population only. -->
      <InitProperty symbol-ref="growth">
        <Expression>0.5</Expression>
      </InitProperty>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="50" decorate="true">
      <Terminal name="png"/>
      <Plot title="Generation">
        <Cells value="generation" min="0" max="8">
          <ColorMap>
            <Color value="0" color="white"/>
            <Color value="4" color="skyblue"/>
            <Color value="8" color="dark-blue"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="10">
      <Input>
        <Symbol symbol-ref="celltype.cell.size"/>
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
            <Symbol symbol-ref="celltype.cell.size"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
