<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Elongated cells form a vascular network</Title>
    <Details>
      Vasculogenesis after Merks and colleagues: endothelial cells secrete a short-range attractant, VEGF, and follow
      it. Because they are elongated, they line up into cords that enclose lacunae. With stiffness = 0 the cells are
      round and gather into clumps. Shows LengthConstraint, with the ConnectivityConstraint that it needs.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="120, 120, 0"/>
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
    <Constant symbol="stiffness" value="2" name="strength of the length constraint"/>
    <Constant symbol="secretion" value="0"/>
    <Field symbol="vegf" value="0">
      <Diffusion rate="0.5"/>
    </Field>
    <System solver="Euler [fixed, O(1)]" time-step="0.5">
      <DiffEqn symbol-ref="vegf">
        <Expression>secretion - 0.05 * vegf</Expression>
      </DiffEqn>
    </System>
    <Variable symbol="length" value="0" name="mean cell length"/>
  </Global>
  <CellTypes>
    <CellType name="endothelial" class="biological">
      <Constant symbol="secretion" value="0.05"/>
      <VolumeConstraint target="45" strength="1"/>
      <!-- The length is that of the ellipse that fits the cell. A cell could cheat by splitting, which is
           therefore forbidden. -->
      <LengthConstraint mode="length" target="22" strength="stiffness"/>
      <ConnectivityConstraint/>
      <Chemotaxis field="vegf" strength="50"/>
      <Mapper>
        <Input value="cell.length"/>
        <Output symbol-ref="length" mapping="average"/>
      </Mapper>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <Contact type1="endothelial" type2="endothelial" value="6"/>
      <Contact type1="endothelial" type2="medium" value="4"/>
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
    <Population type="endothelial" size="0">
      <InitRectangle mode="random" number-of-cells="100">
        <Dimensions origin="0, 0, 0" size="120, 120, 0"/>
      </InitRectangle>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="50" decorate="true">
      <Terminal name="png"/>
      <Plot title="Endothelial cells and VEGF">
        <Field symbol-ref="vegf" min="0" max="1">
          <ColorMap>
            <Color value="0" color="white"/>
            <Color value="1" color="skyblue"/>
          </ColorMap>
        </Field>
        <Cells value="cell.type" min="0" max="1">
          <ColorMap>
            <Color value="0" color="red"/>
            <Color value="1" color="white"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="20">
      <Input>
        <Symbol symbol-ref="length"/>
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
            <Symbol symbol-ref="length"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
