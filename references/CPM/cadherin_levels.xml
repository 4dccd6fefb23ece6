<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>The amount of one cadherin orders a tissue</Title>
    <Details>
      Cells of a single type carry different amounts of a homophilic adhesion molecule, such as E-cadherin. Two cells
      bind as strongly as the poorer of them allows, so the rich gather inside and leave the rim to the poor. With
      binding = 0 there is no such order. Shows HomophilicAdhesion, which makes a Contact depend on a Property.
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
    <StopTime value="5000"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="binding" value="20" name="energy released by a full set of bonds"/>
    <Variable symbol="exposed" value="0" name="mean cadherin of the cells at the rim"/>
    <Variable symbol="rim_cells" value="1"/>
    <Variable symbol="rim_cadherin" value="0"/>
    <Equation symbol-ref="exposed">
      <Expression>rim_cadherin / max(1, rim_cells)</Expression>
    </Equation>
  </Global>
  <CellTypes>
    <CellType name="cell" class="biological">
      <VolumeConstraint target="45" strength="1"/>
      <!-- The value is drawn anew for each cell. -->
      <Property symbol="cadherin" value="rand_uni(0, 1)"/>
      <Property symbol="at_rim" value="0"/>
      <NeighborhoodReporter time-step="50">
        <Input value="cell.type == celltype.medium.id" scaling="cell"/>
        <Output symbol-ref="at_rim" mapping="maximum"/>
      </NeighborhoodReporter>
      <Mapper>
        <Input value="at_rim"/>
        <Output symbol-ref="rim_cells" mapping="sum"/>
      </Mapper>
      <Mapper>
        <Input value="at_rim * cadherin"/>
        <Output symbol-ref="rim_cadherin" mapping="sum"/>
      </Mapper>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <Contact type1="cell" type2="cell" value="24">
        <!-- Adds strength times the bonds, the lesser of the two amounts, to the energy. Adhesion therefore needs
             a negative strength. Keep the sum above zero, or the cells fray. -->
        <HomophilicAdhesion adhesive="cadherin" strength="-binding"/>
      </Contact>
      <Contact type1="cell" type2="medium" value="16"/>
    </Interaction>
    <ShapeSurface scaling="norm">
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </ShapeSurface>
    <MonteCarloSampler stepper="edgelist">
      <MCSDuration value="1"/>
      <MetropolisKinetics temperature="9"/>
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </MonteCarloSampler>
  </CPM>
  <CellPopulations>
    <Population type="cell" size="0">
      <InitCircle mode="random" number-of-cells="50">
        <Dimensions center="40, 40, 0" radius="25"/>
      </InitCircle>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="500" decorate="true">
      <Terminal name="png"/>
      <Plot title="Cadherin">
        <Cells value="cadherin" min="0" max="1">
          <ColorMap>
            <Color value="0" color="white"/>
            <Color value="1" color="dark-green"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="50">
      <Input>
        <Symbol symbol-ref="exposed"/>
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
            <Symbol symbol-ref="exposed"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
