<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>A signal spreads from a point in three dimensions</Title>
    <Details>
      A cytokine is released from a small source in a block of tissue, diffuses and is taken up. In 3D the steady
      concentration falls as exp(-r / L) / r, with L = sqrt(D / k): far more steeply than along a line. The total
      amount tends to release over uptake. Shows a Field on a cubic lattice, plots of two slices and a Logger
      restricted to a line.
    </Details>
  </Description>
  <Space>
    <Lattice class="cubic">
      <Size symbol="size" value="31, 31, 31"/>
      <BoundaryConditions>
        <Condition boundary="x" type="noflux"/>
        <Condition boundary="-x" type="noflux"/>
        <Condition boundary="y" type="noflux"/>
        <Condition boundary="-y" type="noflux"/>
        <Condition boundary="z" type="noflux"/>
        <Condition boundary="-z" type="noflux"/>
      </BoundaryConditions>
      <Neighborhood>
        <Order>1</Order>
      </Neighborhood>
    </Lattice>
    <SpaceSymbol symbol="space"/>
  </Space>
  <Time>
    <StartTime value="0"/>
    <StopTime value="80"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="release" value="100" name="amount per time"/>
    <Constant symbol="k" value="0.1" name="uptake rate"/>
    <!-- A Field is computed once; a Function would be computed at every step. -->
    <Field symbol="r" value="sqrt((space.x - 15)^2 + (space.y - 15)^2 + (space.z - 15)^2)" name="distance from the source"/>
    <Field symbol="c" value="0" name="cytokine">
      <Diffusion rate="1"/>
    </Field>
    <System solver="Euler [fixed, O(1)]" time-step="0.125">
      <DiffEqn symbol-ref="c">
        <Expression>release * (r == 0) - k * c</Expression>
      </DiffEqn>
    </System>
    <Field symbol="steady" value="release / (4 * pi * max(r, 0.5)) * exp(-r * sqrt(k))" name="exact steady state"/>
  </Global>
  <Analysis>
    <Gnuplotter time-step="8" decorate="true">
      <Terminal name="png"/>
      <Plot title="Through the source" slice="15">
        <Field symbol-ref="c" min="0" max="1">
          <ColorMap>
            <Color value="0" color="white"/>
            <Color value="0.3" color="gold"/>
            <Color value="1" color="red"/>
          </ColorMap>
        </Field>
      </Plot>
      <Plot title="Five sites above it" slice="20">
        <Field symbol-ref="c" min="0" max="1">
          <ColorMap>
            <Color value="0" color="white"/>
            <Color value="0.3" color="gold"/>
            <Color value="1" color="red"/>
          </ColorMap>
        </Field>
      </Plot>
    </Gnuplotter>
    <Logger time-step="80">
      <Input>
        <Symbol symbol-ref="r"/>
        <Symbol symbol-ref="c"/>
        <Symbol symbol-ref="steady"/>
      </Input>
      <Output>
        <TextOutput file-format="csv"/>
      </Output>
      <Restriction condition="space.y == 15 and space.x &gt; 16">
        <Slice axis="z" value="15"/>
      </Restriction>
      <Plots>
        <Plot time-step="-1">
          <Style style="points" line-width="2"/>
          <Terminal terminal="png"/>
          <X-axis>
            <Symbol symbol-ref="r"/>
          </X-axis>
          <Y-axis logarithmic="true">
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
