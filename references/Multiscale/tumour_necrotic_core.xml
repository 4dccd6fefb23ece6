<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>A tumour outgrows its oxygen</Title>
    <Details>
      An avascular tumour consumes oxygen, a nutrient that diffuses in from the surrounding tissue. Cancer cells at
      the rim proliferate; hypoxic cells inside stop growing and then turn necrotic, leaving a dead core that is
      slowly cleared. Shows cells coupled to a field in both directions, with CellDivision, ChangeCellType and
      CellDeath.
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
    <StopTime value="800"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <!-- The global value holds wherever a cell type does not define the symbol again. -->
    <Constant symbol="uptake" value="0"/>
    <Constant symbol="supply" value="0.2"/>
    <Field symbol="oxygen" value="1">
      <Diffusion rate="1"/>
    </Field>
    <System solver="Euler [fixed, O(1)]" time-step="0.25">
      <DiffEqn symbol-ref="oxygen">
        <Expression>supply * (1 - oxygen) - uptake * oxygen</Expression>
      </DiffEqn>
    </System>
  </Global>
  <CellTypes>
    <CellType name="tumour" class="biological">
      <Constant symbol="uptake" value="0.012"/>
      <Constant symbol="supply" value="0"/>
      <Property symbol="target" value="30"/>
      <Property symbol="sensed" value="1" name="mean oxygen in the cell"/>
      <Mapper>
        <Input value="oxygen"/>
        <Output symbol-ref="sensed" mapping="average"/>
      </Mapper>
      <VolumeConstraint target="target" strength="1"/>
      <System solver="Euler [fixed, O(1)]" time-step="1">
        <DiffEqn symbol-ref="target">
          <Expression>0.7 * max(0, sensed - 0.4)</Expression>
        </DiffEqn>
      </System>
      <CellDivision division-plane="random">
        <Condition>cell.volume &gt;= 50</Condition>
        <Triggers>
          <Rule symbol-ref="target">
            <Expression>target / 2</Expression>
          </Rule>
        </Triggers>
      </CellDivision>
      <!-- A property with the same symbol in both types keeps its value. -->
      <ChangeCellType newCellType="necrotic" time-step="1">
        <Condition>sensed &lt; 0.2</Condition>
      </ChangeCellType>
    </CellType>
    <CellType name="necrotic" class="biological">
      <Constant symbol="supply" value="0"/>
      <Property symbol="target" value="30"/>
      <VolumeConstraint target="target" strength="1"/>
      <!-- The condition is tested at every Monte Carlo step. Shrinkage sets the target to zero, and the cell goes
           once it is small. -->
      <CellDeath>
        <Condition>rand_uni(0, 1) &lt; 0.001</Condition>
        <Shrinkage target-volume="target" remove-volume="3"/>
      </CellDeath>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <Contact type1="tumour" type2="tumour" value="8"/>
      <Contact type1="tumour" type2="necrotic" value="9"/>
      <Contact type1="necrotic" type2="necrotic" value="6"/>
      <Contact type1="tumour" type2="medium" value="6"/>
      <Contact type1="necrotic" type2="medium" value="14"/>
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
    <Population type="tumour" size="0">
      <InitCircle mode="random" number-of-cells="8">
        <Dimensions center="50, 50, 0" radius="8"/>
      </InitCircle>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="50" decorate="true">
      <Terminal name="png"/>
      <Plot title="Living (green) and necrotic (black)">
        <Cells value="cell.type" min="0" max="1">
          <ColorMap>
            <Color value="0" color="green"/>
            <Color value="1" color="black"/>
          </ColorMap>
        </Cells>
      </Plot>
      <Plot title="Oxygen">
        <Field symbol-ref="oxygen" min="0" max="1"/>
      </Plot>
    </Gnuplotter>
    <Logger time-step="10">
      <Input>
        <Symbol symbol-ref="celltype.tumour.size"/>
        <Symbol symbol-ref="celltype.necrotic.size"/>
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
            <Symbol symbol-ref="celltype.tumour.size"/>
            <Symbol symbol-ref="celltype.necrotic.size"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
