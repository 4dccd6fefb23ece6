<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>An activator and an inhibitor make spots</Title>
    <Details>
      A Turing pattern from reaction-diffusion with Gierer-Meinhardt kinetics. A slowly diffusing, autocatalytic
      activator makes its own fast inhibitor, and the diffusion-driven instability breaks the symmetry of a uniform
      steady state into spots with a regular wavelength. Shows Field, Diffusion, System, DiffEqn and Intermediate.
    </Details>
  </Description>
  <Space>
    <Lattice class="square">
      <Size symbol="size" value="64, 64, 0"/>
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
    <StopTime value="240"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="basal" value="0.02" name="activator made without activator"/>
    <Constant symbol="turnover" value="1.5" name="rate of the inhibitor relative to the activator"/>
    <!-- The pattern needs some noise to grow from, and an inhibitor that spreads much further than the activator. -->
    <Field symbol="a" value="rand_uni(0.95, 1.05)" name="activator">
      <Diffusion rate="0.6"/>
    </Field>
    <Field symbol="h" value="1" name="inhibitor">
      <Diffusion rate="15"/>
    </Field>
    <System solver="Heun [fixed, O(2)]" time-step="0.05">
      <!-- An Intermediate is computed once per site and can be used by every equation of its System. -->
      <Intermediate symbol="production" value="a^2"/>
      <DiffEqn symbol-ref="a">
        <Expression>basal + production / h - a</Expression>
      </DiffEqn>
      <DiffEqn symbol-ref="h">
        <Expression>turnover * (production - h)</Expression>
      </DiffEqn>
    </System>
    <Variable symbol="contrast" value="0" name="spatial variance of the activator"/>
    <Mapper>
      <Input value="a"/>
      <Output symbol-ref="contrast" mapping="variance"/>
    </Mapper>
  </Global>
  <Analysis>
    <Gnuplotter time-step="20" decorate="true">
      <Terminal name="png"/>
      <Plot title="Activator">
        <Field symbol-ref="a"/>
      </Plot>
    </Gnuplotter>
    <Logger time-step="2">
      <Input>
        <Symbol symbol-ref="contrast"/>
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
            <Symbol symbol-ref="contrast"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
