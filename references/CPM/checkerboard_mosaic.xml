<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Heterophilic contacts make a checkerboard</Title>
    <Details>
      Two cell types that prefer each other to their own kind intercalate into a checkerboard mosaic, as hair cells
      and supporting cells do in the sensory epithelium of the ear. They start as two separate blocks and mix. Shows
      a cellular Potts model on a hexagonal lattice, InitCellObjects with boxes, and a NeighborhoodReporter that
      measures contact length.
    </Details>
  </Description>
  <Space>
    <Lattice class="hexagonal">
      <Size symbol="size" value="80, 80, 0"/>
      <BoundaryConditions>
        <Condition boundary="x" type="periodic"/>
        <Condition boundary="y" type="periodic"/>
      </BoundaryConditions>
      <Neighborhood>
        <Order>1</Order>
      </Neighborhood>
    </Lattice>
    <SpaceSymbol symbol="space"/>
  </Space>
  <Time>
    <StartTime value="0"/>
    <StopTime value="2400"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Variable symbol="mixing" value="0" name="share of unlike contact"/>
  </Global>
  <CellTypes>
    <CellType name="hair" class="biological">
      <VolumeConstraint target="45" strength="1"/>
      <Property symbol="unlike" value="0"/>
      <!-- With scaling="length", each neighbour counts by the length of the shared boundary. -->
      <NeighborhoodReporter>
        <Input value="cell.type == celltype.support.id" scaling="length"/>
        <Output symbol-ref="unlike" mapping="average"/>
      </NeighborhoodReporter>
      <!-- A Mapper in a cell type reduces its cells to one global number. -->
      <Mapper>
        <Input value="unlike"/>
        <Output symbol-ref="mixing" mapping="average"/>
      </Mapper>
    </CellType>
    <CellType name="support" class="biological">
      <VolumeConstraint target="45" strength="1"/>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <!-- The mixed contact is the cheapest, so the tissue makes as much of it as it can. -->
      <Contact type1="hair" type2="hair" value="16"/>
      <Contact type1="support" type2="support" value="16"/>
      <Contact type1="hair" type2="support" value="5"/>
      <Contact type1="hair" type2="medium" value="12"/>
      <Contact type1="support" type2="medium" value="12"/>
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
        <Order>1</Order>
      </Neighborhood>
    </MonteCarloSampler>
  </CPM>
  <CellPopulations>
    <Population type="hair" size="0">
      <InitCellObjects mode="distance">
        <Arrangement repetitions="4, 7, 1" displacements="6, 6, 0">
          <Box origin="18, 12, 0" size="6, 6, 0"/>
        </Arrangement>
      </InitCellObjects>
    </Population>
    <Population type="support" size="0">
      <InitCellObjects mode="distance">
        <Arrangement repetitions="4, 7, 1" displacements="6, 6, 0">
          <Box origin="42, 12, 0" size="6, 6, 0"/>
        </Arrangement>
      </InitCellObjects>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="200" decorate="true">
      <Terminal name="png"/>
      <Plot title="Cell type">
        <Cells value="cell.type" min="0" max="1">
          <ColorMap>
            <Color value="0" color="purple"/>
            <Color value="1" color="light-grey"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="20">
      <Input>
        <Symbol symbol-ref="mixing"/>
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
            <Symbol symbol-ref="mixing"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
