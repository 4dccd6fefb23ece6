<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Cells gather around a signal that they secrete</Title>
    <Details>
      Autocrine chemotaxis, as in the Keller-Segel model: scattered cells secrete a diffusing, decaying attractant
      and move up its gradient, so they aggregate into clusters, like Dictyostelium amoebae or endothelial cells at
      the start of vasculogenesis. Shows secretion by cells into a Field, and Chemotaxis on that field.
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
  </Space>
  <Time>
    <StartTime value="0"/>
    <StopTime value="600"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <!-- Zero outside cells; the cell type defines the symbol again. -->
    <Constant symbol="secretion" value="0"/>
    <Field symbol="signal" value="0">
      <Diffusion rate="1"/>
    </Field>
    <!-- The signal reaches about sqrt(diffusion / decay) = 7 sites. -->
    <System solver="Euler [fixed, O(1)]" time-step="0.25">
      <DiffEqn symbol-ref="signal">
        <Expression>secretion - 0.02 * signal</Expression>
      </DiffEqn>
    </System>
    <Variable symbol="crowding" value="0" name="share of outline in contact"/>
  </Global>
  <CellTypes>
    <CellType name="amoeba" class="biological">
      <Constant symbol="secretion" value="0.02"/>
      <VolumeConstraint target="30" strength="1"/>
      <Chemotaxis field="signal" strength="150"/>
      <Property symbol="touching" value="0"/>
      <NeighborhoodReporter>
        <Input value="cell.type == celltype.amoeba.id" scaling="length"/>
        <Output symbol-ref="touching" mapping="average"/>
      </NeighborhoodReporter>
      <Mapper>
        <Input value="touching"/>
        <Output symbol-ref="crowding" mapping="average"/>
      </Mapper>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <!-- Contact is neutral (12 = 2 x 6), so any clustering is due to the signal. -->
      <Contact type1="amoeba" type2="amoeba" value="12"/>
      <Contact type1="amoeba" type2="medium" value="6"/>
    </Interaction>
    <ShapeSurface scaling="norm">
      <Neighborhood>
        <Order>2</Order>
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
    <Population type="amoeba" size="0">
      <InitRectangle mode="random" number-of-cells="64">
        <Dimensions origin="0, 0, 0" size="100, 100, 0"/>
      </InitRectangle>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="50" decorate="true">
      <Terminal name="png"/>
      <Plot title="Cells on their signal">
        <Field symbol-ref="signal" min="0" max="0.8">
          <ColorMap>
            <Color value="0" color="white"/>
            <Color value="0.8" color="orange"/>
          </ColorMap>
        </Field>
        <Cells value="cell.type" min="0" max="1">
          <ColorMap>
            <Color value="0" color="dark-cyan"/>
            <Color value="1" color="dark-cyan"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="10">
      <Input>
        <Symbol symbol-ref="crowding"/>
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
            <Symbol symbol-ref="crowding"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
