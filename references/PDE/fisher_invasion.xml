<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>A population invades as a travelling front</Title>
    <Details>
      The Fisher-KPP equation: logistic growth with random dispersal. A small inoculum spreads as a travelling front
      whose speed approaches 2 sqrt(r D), as in wound healing, tumour invasion and the range expansion of bacteria.
      Shows diffusion on a hexagonal lattice, and a Mapper with an Equation that measures the radius.
    </Details>
  </Description>
  <Space>
    <Lattice class="hexagonal">
      <Size symbol="size" value="100, 100, 0"/>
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
    <StopTime value="40"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="r" value="0.5" name="growth rate"/>
    <!-- On a hexagonal lattice the rows are sqrt(3) / 2 apart, and space.x and space.y are true positions. -->
    <Field symbol="density" value="(space.x - 50)^2 + (space.y - 43)^2 &lt; 9">
      <Diffusion rate="0.6"/>
    </Field>
    <System solver="Runge-Kutta [fixed, O(4)]" time-step="0.1">
      <DiffEqn symbol-ref="density">
        <Expression>r * density * (1 - density)</Expression>
      </DiffEqn>
    </System>
    <Variable symbol="total" value="0"/>
    <Variable symbol="radius" value="0"/>
    <Mapper>
      <Input value="density"/>
      <Output symbol-ref="total" mapping="sum"/>
    </Mapper>
    <!-- An Equation is recomputed whenever its inputs change. One site has the area sqrt(3) / 2. -->
    <Equation symbol-ref="radius">
      <Expression>sqrt(total * sqrt(3) / 2 / pi)</Expression>
    </Equation>
  </Global>
  <Analysis>
    <Gnuplotter time-step="4" decorate="true">
      <Terminal name="png"/>
      <Plot title="Density">
        <Field symbol-ref="density" min="0" max="1">
          <ColorMap>
            <Color value="0" color="white"/>
            <Color value="1" color="dark-green"/>
          </ColorMap>
        </Field>
      </Plot>
    </Gnuplotter>
    <Logger time-step="1">
      <Input>
        <Symbol symbol-ref="radius"/>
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
            <Symbol symbol-ref="radius"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
