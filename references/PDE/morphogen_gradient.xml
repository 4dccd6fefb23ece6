<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>A morphogen gradient from source and decay</Title>
    <Details>
      A morphogen such as Bicoid is held at a fixed concentration at one end of an embryo, diffuses, and is degraded
      everywhere. The profile relaxes to an exponential gradient with decay length sqrt(D / k), which gives
      positional information. Shows a linear (1D) lattice, NodeLength, constant boundaries with BoundaryValue, and a
      Logger plot of a profile.
    </Details>
  </Description>
  <Space>
    <Lattice class="linear">
      <Size symbol="size" value="100, 0, 0"/>
      <!-- Micrometres per site. Diffusion rates are in these units. -->
      <NodeLength value="5"/>
      <BoundaryConditions>
        <Condition boundary="x" type="constant"/>
        <Condition boundary="-x" type="constant"/>
      </BoundaryConditions>
      <Neighborhood>
        <Order>1</Order>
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
    <Constant symbol="k" value="0.01" name="degradation rate, per minute"/>
    <Field symbol="c" value="0" name="morphogen">
      <Diffusion rate="100"/>
      <!-- A BoundaryValue applies where the lattice's boundary condition is "constant". -->
      <BoundaryValue boundary="-x" value="1"/>
      <BoundaryValue boundary="x" value="0"/>
    </Field>
    <System solver="Euler [fixed, O(1)]" time-step="0.1">
      <DiffEqn symbol-ref="c">
        <Expression>-k * c</Expression>
      </DiffEqn>
    </System>
    <!-- space.x counts sites, and the boundary lies one site before the first. -->
    <Field symbol="position" value="5 * (space.x + 1)" name="micrometres from the source"/>
    <Field symbol="steady" value="exp(-position / sqrt(100 / k))" name="exact steady state"/>
  </Global>
  <Analysis>
    <Logger time-step="50">
      <Input>
        <Symbol symbol-ref="position"/>
        <Symbol symbol-ref="c"/>
        <Symbol symbol-ref="steady"/>
      </Input>
      <Output>
        <TextOutput file-format="csv"/>
      </Output>
      <Plots>
        <Plot time-step="50">
          <Style style="lines" line-width="2"/>
          <Terminal terminal="png"/>
          <X-axis>
            <Symbol symbol-ref="position"/>
          </X-axis>
          <Y-axis minimum="0" maximum="1">
            <Symbol symbol-ref="c"/>
            <Symbol symbol-ref="steady"/>
          </Y-axis>
          <Range>
            <Time mode="current"/>
          </Range>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
