<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Leader cells tow a linked cluster</Title>
    <Details>
      Collective migration: only the leader cells at the front of a cluster are motile, and they pull the followers
      along through elastic junctions, as border cells and invading strands do. With stiffness = 0 the leaders break
      away and the followers stay behind. Shows MechanicalLink, CellLinks and a DirectedMotion whose strength differs
      between cells.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="180, 60, 0"/>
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
    <StopTime value="1000"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="stiffness" value="20"/>
    <Variable symbol="front" value="0"/>
    <Variable symbol="rear" value="0"/>
  </Global>
  <CellTypes>
    <!-- Links join cells of one type, so a property tells the leaders apart. -->
    <CellType name="cell" class="biological">
      <VolumeConstraint target="64" strength="1"/>
      <ConnectivityConstraint/>
      <Property symbol="leader" value="cell.center.x &gt; 34"/>
      <DirectedMotion direction="1, 0, 0" strength="2 * leader"/>
      <!-- A link is a spring between the centres of two touching cells. It breaks when stretch.rel, its length
           over its length at rest, grows too large. -->
      <MechanicalLink strength="stiffness" link-probability="0.2" unlink-probability="stretch.rel &gt; 2"/>
      <Mapper>
        <Input value="cell.center.x"/>
        <Output symbol-ref="front" mapping="maximum"/>
      </Mapper>
      <Mapper>
        <Input value="cell.center.x"/>
        <Output symbol-ref="rear" mapping="minimum"/>
      </Mapper>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <!-- Contact is neutral (12 = 2 x 6), so only the links hold the cluster together. -->
      <Contact type1="cell" type2="cell" value="12"/>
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
      <InitCellObjects mode="distance">
        <Arrangement repetitions="4, 4, 1" displacements="8, 8, 0">
          <Box origin="10, 14, 0" size="8, 8, 0"/>
        </Arrangement>
      </InitCellObjects>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="100" decorate="true">
      <Terminal name="png"/>
      <Plot title="Leaders (red) and followers">
        <Cells value="leader" min="0" max="1">
          <ColorMap>
            <Color value="0" color="light-grey"/>
            <Color value="1" color="red"/>
          </ColorMap>
        </Cells>
        <CellLinks/>
      </Plot>
    </Gnuplotter>
    <Logger time-step="20">
      <Input>
        <Symbol symbol-ref="front"/>
        <Symbol symbol-ref="rear"/>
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
            <Symbol symbol-ref="front"/>
            <Symbol symbol-ref="rear"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
