<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Cells that align with their neighbours move as a flock</Title>
    <Details>
      Collective motion of self-propelled cells, as in the Vicsek model: each cell turns its polarity towards that of
      the cells that it touches, with some noise. Random headings give way to one common direction, and the order
      parameter rises towards 1. With alignment = 0 there is no order. Shows PropertyVector,
      NeighborhoodVectorReporter and VectorEquation.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="80, 80, 0"/>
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
    <Constant symbol="alignment" value="0.1" name="turning rate"/>
    <!-- The default for neighbours that are medium. -->
    <ConstantVector symbol="heading" value="0, 0, 0"/>
    <Variable symbol="mean_x" value="0"/>
    <Variable symbol="mean_y" value="0"/>
    <Variable symbol="order" value="0" name="length of the mean heading"/>
    <Equation symbol-ref="order">
      <Expression>sqrt(mean_x^2 + mean_y^2)</Expression>
    </Equation>
  </Global>
  <CellTypes>
    <CellType name="cell" class="biological">
      <VolumeConstraint target="50" strength="1"/>
      <ConnectivityConstraint/>
      <Property symbol="angle" value="rand_uni(0, 2 * pi)"/>
      <PropertyVector symbol="heading" value="0, 0, 0"/>
      <PropertyVector symbol="around" value="0, 0, 0" name="mean heading of the neighbours"/>
      <VectorEquation symbol-ref="heading">
        <Expression>cos(angle), sin(angle), 0</Expression>
      </VectorEquation>
      <NeighborhoodVectorReporter>
        <Input value="heading" scaling="cell"/>
        <Output symbol-ref="around" mapping="average"/>
      </NeighborhoodVectorReporter>
      <System solver="Euler [fixed, O(1)]" time-step="1">
        <!-- A vector has the components x, y and z, the length abs and the angle phi. -->
        <Rule symbol-ref="angle">
          <Expression>angle + alignment * around.abs * sin(around.phi - angle) + rand_norm(0, 0.08)</Expression>
        </Rule>
      </System>
      <DirectedMotion direction="heading" strength="2"/>
      <Mapper>
        <Input value="heading.x"/>
        <Output symbol-ref="mean_x" mapping="average"/>
      </Mapper>
      <Mapper>
        <Input value="heading.y"/>
        <Output symbol-ref="mean_y" mapping="average"/>
      </Mapper>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <Contact type1="cell" type2="cell" value="10"/>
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
      <InitRectangle mode="random" number-of-cells="70">
        <Dimensions origin="0, 0, 0" size="80, 80, 0"/>
      </InitRectangle>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="50" decorate="true">
      <Terminal name="png"/>
      <Plot title="Headings">
        <Cells value="cell.type" min="0" max="1">
          <ColorMap>
            <Color value="0" color="khaki"/>
            <Color value="1" color="white"/>
          </ColorMap>
        </Cells>
        <CellArrows orientation="5 * heading" style="1"/>
      </Plot>
    </Gnuplotter>
    <Logger time-step="10">
      <Input>
        <Symbol symbol-ref="order"/>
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
            <Symbol symbol-ref="order"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
