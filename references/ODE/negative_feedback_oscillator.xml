<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>A gene that represses itself oscillates</Title>
    <Details>
      The Goodwin oscillator: mRNA is translated into a protein, which becomes a repressor of its own transcription.
      Negative feedback with a steep Hill function gives sustained oscillations on a limit cycle with a fixed
      period, as in the circadian clock and synthetic gene circuits. Shows Variable, a Function with parameters, an
      adaptive solver, and time course and phase plane plots.
    </Details>
  </Description>
  <Space>
    <Lattice class="linear">
      <Size symbol="size" value="1, 0, 0"/>
      <!-- A model without space still needs a lattice: one site. -->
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
    <StopTime value="250"/>
    <TimeSymbol symbol="time"/>
    <RandomSeed value="1"/>
  </Time>
  <Global>
    <Constant symbol="decay" value="0.15"/>
    <Constant symbol="steepness" value="12" name="Hill coefficient; the loop needs more than 8 to oscillate"/>
    <Variable symbol="mrna" value="0"/>
    <Variable symbol="protein" value="0"/>
    <Variable symbol="repressor" value="0"/>
    <Function symbol="repression">
      <Parameter symbol="level"/>
      <Expression>1 / (1 + level^steepness)</Expression>
    </Function>
    <!-- An adaptive solver chooses its own steps. Its time-step only says how often the rest of the model sees the
         result. -->
    <System solver="Dormand-Prince [adaptive, O(5)]" time-step="0.5">
      <DiffEqn symbol-ref="mrna">
        <Expression>0.2 * repression(repressor) - decay * mrna</Expression>
      </DiffEqn>
      <DiffEqn symbol-ref="protein">
        <Expression>0.3 * mrna - decay * protein</Expression>
      </DiffEqn>
      <DiffEqn symbol-ref="repressor">
        <Expression>0.3 * protein - decay * repressor</Expression>
      </DiffEqn>
    </System>
  </Global>
  <Analysis>
    <!-- A plot with a time-step is drawn repeatedly; with -1 it is drawn once, at the end. -->
    <Logger time-step="0.5">
      <Input>
        <Symbol symbol-ref="mrna"/>
        <Symbol symbol-ref="protein"/>
        <Symbol symbol-ref="repressor"/>
      </Input>
      <Output>
        <TextOutput file-format="csv"/>
      </Output>
      <Plots>
        <Plot time-step="25">
          <Style style="lines" line-width="2"/>
          <Terminal terminal="png"/>
          <X-axis minimum="0" maximum="250">
            <Symbol symbol-ref="time"/>
          </X-axis>
          <Y-axis>
            <Symbol symbol-ref="mrna"/>
            <Symbol symbol-ref="protein"/>
            <Symbol symbol-ref="repressor"/>
          </Y-axis>
        </Plot>
        <Plot time-step="-1">
          <Style style="lines" line-width="2"/>
          <Terminal terminal="png"/>
          <X-axis>
            <Symbol symbol-ref="mrna"/>
          </X-axis>
          <Y-axis>
            <Symbol symbol-ref="repressor"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
