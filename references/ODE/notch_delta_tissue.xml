<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Notch and Delta make a salt-and-pepper tissue</Title>
    <Details>
      Lateral inhibition by juxtacrine signalling: Delta ligand activates the Notch receptor of neighbouring cells,
      and active Notch represses Delta. Small differences grow into a fine-grained pattern of isolated sender cells
      among receivers, the choice of cell fate in neurogenesis and bristle spacing. Shows an ODE system in each
      cell, coupled by a NeighborhoodReporter, on fixed cells of many sites.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="96, 96, 0"/>
      <BoundaryConditions>
        <Condition boundary="x" type="noflux"/>
        <Condition boundary="-x" type="noflux"/>
        <Condition boundary="y" type="noflux"/>
        <Condition boundary="-y" type="noflux"/>
      </BoundaryConditions>
      <Neighborhood>
        <Order>1</Order>
      </Neighborhood>
    </Lattice>
    <SpaceSymbol symbol="space"/>
  </Space>
  <Time>
    <StartTime value="0"/>
    <StopTime value="50"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <!-- The default for neighbours that are medium, which has no such property. -->
    <Constant symbol="delta" value="0"/>
    <Variable symbol="senders" value="0" name="fraction of cells with high Delta"/>
  </Global>
  <CellTypes>
    <CellType name="cell" class="biological">
      <Property symbol="notch" value="0"/>
      <Property symbol="delta" value="rand_uni(0.4, 0.6)"/>
      <Property symbol="signal" value="0" name="Delta on the neighbours"/>
      <!-- Weighted by the length of contact. noflux-cell-medium lets a cell at the rim see itself where it has no
           neighbour. -->
      <NeighborhoodReporter>
        <Input value="delta" noflux-cell-medium="true" scaling="length"/>
        <Output symbol-ref="signal" mapping="average"/>
      </NeighborhoodReporter>
      <System solver="Heun [fixed, O(2)]" time-step="0.1">
        <DiffEqn symbol-ref="notch">
          <Expression>signal^3 / (0.15^3 + signal^3) - notch</Expression>
        </DiffEqn>
        <DiffEqn symbol-ref="delta">
          <Expression>0.2^3 / (0.2^3 + notch^3) - delta</Expression>
        </DiffEqn>
      </System>
      <Mapper>
        <Input value="delta &gt; 0.5"/>
        <Output symbol-ref="senders" mapping="average"/>
      </Mapper>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <!-- There is no CPM section, so the cells keep their shapes. Two interleaved grids of discs pack like a
       honeycomb. -->
  <CellPopulations>
    <Population type="cell" size="0">
      <InitCellObjects mode="distance">
        <Arrangement repetitions="10, 6, 1" displacements="8, 14, 0">
          <Sphere center="10, 9, 0" radius="5"/>
        </Arrangement>
        <Arrangement repetitions="10, 6, 1" displacements="8, 14, 0">
          <Sphere center="14, 16, 0" radius="5"/>
        </Arrangement>
      </InitCellObjects>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="5" decorate="true">
      <Terminal name="png"/>
      <Plot title="Delta">
        <Cells value="delta" min="0" max="1">
          <ColorMap>
            <Color value="0" color="white"/>
            <Color value="1" color="dark-violet"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="1">
      <Input>
        <Symbol symbol-ref="senders"/>
      </Input>
      <Output>
        <TextOutput file-format="csv"/>
      </Output>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
