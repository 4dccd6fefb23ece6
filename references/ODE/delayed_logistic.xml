<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>A delay makes a population cycle</Title>
    <Details>
      Hutchinson's delay differential equation: growth is limited by the population of some time ago, as in blowflies
      or the production of blood cells. When rate times lag exceeds pi / 2 the carrying capacity is overshot for ever,
      in cycles of a little over four lags. With lag = 1 the population settles. Shows a DelayVariable.
    </Details>
  </Description>
  <Space>
    <Lattice class="linear">
      <Size symbol="size" value="1, 0, 0"/>
      <BoundaryConditions>
        <Condition boundary="x" type="periodic"/>
      </BoundaryConditions>
      <Neighborhood>
        <Order>1</Order>
      </Neighborhood>
    </Lattice>
    <SpaceSymbol symbol="space"/>
  </Space>
  <Time>
    <StartTime value="0"/>
    <StopTime value="100"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="rate" value="0.6"/>
    <Constant symbol="lag" value="3"/>
    <Constant symbol="capacity" value="100"/>
    <Variable symbol="population" value="10"/>
    <!-- Reading it gives what was written one delay ago. Until then it gives its value, the history. -->
    <DelayVariable symbol="earlier" value="10" delay="lag"/>
    <!-- A delay is only as exact as the time-step. -->
    <System solver="Heun [fixed, O(2)]" time-step="0.01">
      <DiffEqn symbol-ref="population">
        <Expression>rate * population * (1 - earlier / capacity)</Expression>
      </DiffEqn>
      <Rule symbol-ref="earlier">
        <Expression>population</Expression>
      </Rule>
    </System>
  </Global>
  <Analysis>
    <Logger time-step="0.25">
      <Input>
        <Symbol symbol-ref="population"/>
        <Symbol symbol-ref="earlier"/>
      </Input>
      <Output>
        <TextOutput file-format="csv"/>
      </Output>
      <Plots>
        <Plot time-step="10">
          <Style style="lines" line-width="2"/>
          <Terminal terminal="png"/>
          <X-axis>
            <Symbol symbol-ref="time"/>
          </X-axis>
          <Y-axis>
            <Symbol symbol-ref="population"/>
            <Symbol symbol-ref="earlier"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
