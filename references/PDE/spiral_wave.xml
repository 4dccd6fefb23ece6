<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>A spiral wave in an excitable medium</Title>
    <Details>
      Barkley's model of an excitable medium, a relative of FitzHugh-Nagumo: a fast excitation and a slow recovery
      variable. A broken wave front curls around its refractory tail into a rotating spiral, as in cardiac
      arrhythmia, calcium waves and the Belousov-Zhabotinsky reaction. Shows initial conditions that depend on
      position, no-flux boundaries and two plots in one frame.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="80, 80, 0"/>
      <NodeLength value="0.5"/>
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
    <StopTime value="24"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="a" value="0.75"/>
    <Constant symbol="b" value="0.02" name="threshold offset"/>
    <Constant symbol="epsilon" value="0.04" name="time scale of excitation"/>
    <!-- Half the sheet starts excited, and the half at right angles to it refractory. The spiral forms where they
         meet. -->
    <Field symbol="u" value="space.y &gt; size.y / 2" name="excitation">
      <Diffusion rate="1"/>
    </Field>
    <Field symbol="v" value="0.5 * a * (space.x &lt; size.x / 2)" name="recovery"/>
    <System solver="Euler [fixed, O(1)]" time-step="0.01">
      <DiffEqn symbol-ref="u">
        <Expression>u * (1 - u) * (u - (v + b) / a) / epsilon</Expression>
      </DiffEqn>
      <DiffEqn symbol-ref="v">
        <Expression>u - v</Expression>
      </DiffEqn>
    </System>
    <Variable symbol="excited" value="0" name="excited fraction"/>
    <Mapper>
      <Input value="u &gt; 0.5"/>
      <Output symbol-ref="excited" mapping="average"/>
    </Mapper>
  </Global>
  <Analysis>
    <Gnuplotter time-step="2" decorate="true">
      <Terminal name="png"/>
      <Plot title="Excitation">
        <Field symbol-ref="u" min="0" max="1"/>
      </Plot>
      <Plot title="Recovery">
        <Field symbol-ref="v" min="0" max="1"/>
      </Plot>
    </Gnuplotter>
    <Logger time-step="0.2">
      <Input>
        <Symbol symbol-ref="excited"/>
      </Input>
      <Output>
        <TextOutput file-format="csv"/>
      </Output>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
