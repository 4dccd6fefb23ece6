<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Planar polarity narrows and lengthens a tissue</Title>
    <Details>
      Convergent extension by anisotropic junctional tension, as in the germ band of Drosophila or the notochord.
      Junctions between neighbours along x cost more than those between neighbours along y, so cells intercalate and a
      round tissue stretches along one axis. With anisotropy = 0 it stays round. Shows a Contact whose energy depends
      on where in a cell the contact lies.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="150, 90, 0"/>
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
    <StopTime value="3000"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="anisotropy" value="8"/>
    <Variable symbol="spread_x" value="0" name="variance of x"/>
    <Variable symbol="spread_y" value="0" name="variance of y"/>
  </Global>
  <CellTypes>
    <CellType name="cell" class="biological">
      <VolumeConstraint target="50" strength="1"/>
      <SurfaceConstraint mode="aspherity" target="1.1" strength="0.3"/>
      <Property symbol="stripe" value="cell.center.x &gt; size.x / 2" name="half of origin"/>
      <!-- In a contact, space is the site at hand. This is 1 at the top and bottom of the cell, and 0 at its
           sides. -->
      <Function symbol="pole">
        <Expression>sin(atan2(space.y - cell.center.y, space.x - cell.center.x))^2</Expression>
      </Function>
      <Mapper>
        <Input value="cell.center.x"/>
        <Output symbol-ref="spread_x" mapping="variance"/>
      </Mapper>
      <Mapper>
        <Input value="cell.center.y"/>
        <Output symbol-ref="spread_y" mapping="variance"/>
      </Mapper>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <Contact type1="cell" type2="cell" value="14">
        <!-- Lowers the energy by strength times the mean of the two cells' adhesive. -->
        <AddonAdhesion adhesive="pole" strength="anisotropy"/>
      </Contact>
      <Contact type1="cell" type2="medium" value="9"/>
    </Interaction>
    <ShapeSurface scaling="norm">
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </ShapeSurface>
    <MonteCarloSampler stepper="edgelist">
      <MCSDuration value="1"/>
      <MetropolisKinetics temperature="6"/>
      <Neighborhood>
        <Order>2</Order>
      </Neighborhood>
    </MonteCarloSampler>
  </CPM>
  <CellPopulations>
    <Population type="cell" size="0">
      <InitCircle mode="regular" number-of-cells="60">
        <Dimensions center="75, 45, 0" radius="29"/>
      </InitCircle>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="250" decorate="true">
      <Terminal name="png"/>
      <Plot title="Cells by the half in which they began">
        <Cells value="stripe" min="0" max="1">
          <ColorMap>
            <Color value="0" color="gold"/>
            <Color value="1" color="skyblue"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="50">
      <Input>
        <Symbol symbol-ref="spread_x"/>
        <Symbol symbol-ref="spread_y"/>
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
            <Symbol symbol-ref="spread_x"/>
            <Symbol symbol-ref="spread_y"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
