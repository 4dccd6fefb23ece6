<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>A stem cell niche renews a tissue</Title>
    <Details>
      Homeostasis in a renewing epithelium, such as the intestinal crypt, the germ line or the epidermis. Stem cells
      divide near a niche that supplies Wnt; daughters pushed out of its reach differentiate, age and are shed by
      apoptosis, so the tissue turns over at a steady size. Shows CellDivision, ChangeCellType with Triggers, and
      CellDeath after a lifetime.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="70, 90, 0"/>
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
    <StopTime value="1800"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Field symbol="wnt" value="exp(-space.y / 20)" name="niche signal"/>
  </Global>
  <CellTypes>
    <CellType name="stem" class="biological">
      <Property symbol="target" value="40"/>
      <Property symbol="sensed" value="1"/>
      <Mapper>
        <Input value="wnt"/>
        <Output symbol-ref="sensed" mapping="average"/>
      </Mapper>
      <VolumeConstraint target="target" strength="1"/>
      <System solver="Euler [fixed, O(1)]" time-step="1">
        <DiffEqn symbol-ref="target">
          <Expression>0.15</Expression>
        </DiffEqn>
      </System>
      <!-- Pulls stem cells towards the niche, so that the tissue stays anchored. -->
      <Chemotaxis field="wnt" strength="100"/>
      <CellDivision division-plane="minor">
        <Condition>cell.volume &gt;= 60</Condition>
        <Triggers>
          <Rule symbol-ref="target">
            <Expression>target / 2</Expression>
          </Rule>
        </Triggers>
      </CellDivision>
      <ChangeCellType newCellType="mature" time-step="5">
        <Condition>sensed &lt; 0.4</Condition>
        <!-- Triggers run in the new type, so they can set its properties. -->
        <Triggers>
          <Rule symbol-ref="death_time">
            <Expression>time + rand_uni(400, 700)</Expression>
          </Rule>
        </Triggers>
      </ChangeCellType>
    </CellType>
    <CellType name="mature" class="biological">
      <Property symbol="target" value="40"/>
      <Property symbol="death_time" value="1e9"/>
      <VolumeConstraint target="target" strength="1"/>
      <CellDeath>
        <Condition>time &gt; death_time</Condition>
        <Shrinkage target-volume="target" remove-volume="3"/>
      </CellDeath>
    </CellType>
    <CellType name="medium" class="medium"/>
  </CellTypes>
  <CPM>
    <Interaction>
      <Contact type1="stem" type2="stem" value="8"/>
      <Contact type1="stem" type2="mature" value="10"/>
      <Contact type1="mature" type2="mature" value="8"/>
      <Contact type1="stem" type2="medium" value="10"/>
      <Contact type1="mature" type2="medium" value="10"/>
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
    <Population type="stem" size="0">
      <InitRectangle mode="regular" number-of-cells="16">
        <Dimensions origin="0, 0, 0" size="70, 12, 0"/>
      </InitRectangle>
    </Population>
  </CellPopulations>
  <Analysis>
    <Gnuplotter time-step="150" decorate="true">
      <Terminal name="png"/>
      <Plot title="Stem (red), mature (blue)">
        <Cells value="cell.type" min="0" max="1">
          <ColorMap>
            <Color value="0" color="red"/>
            <Color value="1" color="skyblue"/>
          </ColorMap>
        </Cells>
      </Plot>
    </Gnuplotter>
    <Logger time-step="10">
      <Input>
        <Symbol symbol-ref="celltype.stem.size"/>
        <Symbol symbol-ref="celltype.mature.size"/>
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
            <Symbol symbol-ref="celltype.stem.size"/>
            <Symbol symbol-ref="celltype.mature.size"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
