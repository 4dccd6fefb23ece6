<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>Turing spots with Schnakenberg kinetics</Title>
    <Details>
      Solution to the practice paper 02_turing_spots, after Turing (1952) and Schnakenberg (1979). Noise on a
      uniform steady state grows into evenly spaced spots of activator.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="80, 80, 0"/> <!-- page 1 "a square of side 80" -->
      <NodeLength value="1"/> <!-- page 1 "a grid of spacing 1" -->
      <BoundaryConditions>
        <Condition boundary="x" type="periodic"/>
        <Condition boundary="y" type="periodic"/>
      </BoundaryConditions>
      <Neighborhood>
        <Order>1</Order> <!-- page 1 "the five-point Laplacian", as order 1 -->
      </Neighborhood>
    </Lattice>
    <SpaceSymbol symbol="space"/>
  </Space>
  <Time>
    <StartTime value="0"/>
    <StopTime value="120"/> <!-- page 1 "up to time 120" -->
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="a" value="0.1" name="supply of activator"/> <!-- page 1 "supply of activator 0.1" -->
    <Constant symbol="b" value="0.9" name="supply of substrate"/> <!-- page 1 "supply of substrate 0.9" -->
    <!-- Diffusion rates are plain numbers: Morpheus 2.2 reads a symbol there as zero. -->
    <Field symbol="u" value="(a + b) * (1 + rand_uni(-0.01, 0.01))" name="activator"> <!-- page 1 "on [−0.01, 0.01]" -->
      <Diffusion rate="1"/> <!-- page 1 "diffusion of activator 1" -->
    </Field>
    <Field symbol="v" value="b / (a + b)^2" name="substrate">
      <Diffusion rate="20"/> <!-- page 1 "diffusion of substrate 20" -->
    </Field>
    <System solver="Heun [fixed, O(2)]" time-step="0.02"> <!-- page 1 "a step of 0.02" -->
      <DiffEqn symbol-ref="u">
        <Expression>a - u + u^2 * v</Expression>
      </DiffEqn>
      <DiffEqn symbol-ref="v">
        <Expression>b - u^2 * v</Expression>
      </DiffEqn>
    </System>
    <Variable symbol="u_max" value="0"/>
    <Variable symbol="u_min" value="0"/>
    <Mapper>
      <Input value="u"/>
      <Output symbol-ref="u_max" mapping="maximum"/>
    </Mapper>
    <Mapper>
      <Input value="u"/>
      <Output symbol-ref="u_min" mapping="minimum"/>
    </Mapper>
  </Global>
  <Analysis>
    <Gnuplotter time-step="10" decorate="true">
      <Terminal name="png"/>
      <Plot title="Activator u">
        <Field symbol-ref="u" min="0" max="3"/>
      </Plot>
    </Gnuplotter>
    <Logger time-step="1">
      <Input>
        <Symbol symbol-ref="u_max"/>
        <Symbol symbol-ref="u_min"/>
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
            <Symbol symbol-ref="u_max"/>
            <Symbol symbol-ref="u_min"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
