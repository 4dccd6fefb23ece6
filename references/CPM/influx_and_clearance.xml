<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Recruitment and apoptosis balance in a dish</Title>
    <Details>
      Cells enter a circular domain at its centre at a constant rate, like leukocytes recruited from a vessel, wander,
      and shrink away by apoptosis after a fixed lifetime. The population levels off near influx times lifetime. Shows
      a Domain, AddCell with Triggers, and CellDeath with Shrinkage.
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
      <!-- Sites outside the domain hold no cells and no fields. -->
      <Domain boundary-type="noflux">
        <Circle diameter="96"/>
      </Domain>
    </Lattice>
    <SpaceSymbol symbol="space"/>
  </Space>
  <Time>
    <StartTime value="0"/>
    <StopTime value="1500"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="influx" value="0.15" name="cells per step"/>
    <Constant symbol="lifetime" value="400"/>
  </Global>
  <CellTypes>
    <CellType name="cell" class="biological">
      <Property symbol="target" value="40"/>
      <Property symbol="arrival" value="0"/>
      <Function symbol="age">
        <Expression>time - arrival</Expression>
      </Function>
      <VolumeConstraint target="target" strength="1"/>
      <PersistentMotion decay-time="30" strength="3"/>
      <!-- A Count below 1 is the chance of a cell in each Monte Carlo step. Distribution weights the sites; with
           overwrite, a new cell may take a site from another. -->
      <AddCell overwrite="true">
        <Count>influx</Count>
        <Distribution>(space.x - 50)^2 + (space.y - 50)^2 &lt; 12^2</Distribution>
        <Triggers>
          <Rule symbol-ref="arrival">
            <Expression>time</Expression>
          </Rule>
        </Triggers>
      </AddCell>
      <!-- Shrinkage sets the target to zero, and removes the cell once it is down to remove-volume. -->
      <CellDeath>
        <Condition>age &gt; lifetime</Condition>
        <Shrinkage target-volume="target" remove-volume="3"/>
      </CellDeath>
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
      <InitCircle mode="random" number-of-cells="1">
        <Dimensions center="50, 50, 0" radius="1"/>
      </InitCircle>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="100" decorate="true">
      <Terminal name="png"/>
      <Plot title="Age">
        <Cells value="age" min="0" max="400">
          <ColorMap>
            <Color value="0" color="yellow"/>
            <Color value="200" color="red"/>
            <Color value="400" color="dark-violet"/>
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
