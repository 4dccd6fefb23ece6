<?xml version="1.0" encoding="UTF-8"?>
<MorpheusModel version="4">
  <Description>
    <Title>A drug accumulates under repeated doses</Title>
    <Details>
      One-compartment pharmacokinetics: a drug is given as a bolus at fixed intervals, absorbed from the gut and
      cleared from the plasma. The concentration rises in a sawtooth to a plateau, and washes out when treatment
      ends. Shows an Event whose Rules change variables at discrete times, between the steps of a continuous System.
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
    <Constant symbol="dose" value="100" name="mg"/>
    <Constant symbol="interval" value="8" name="hours"/>
    <Constant symbol="absorption" value="1" name="per hour"/>
    <Constant symbol="half_life" value="10" name="hours"/>
    <Variable symbol="gut" value="0" name="gut (mg)"/>
    <Variable symbol="plasma" value="0" name="plasma (mg)"/>
    <Variable symbol="given" value="0" name="doses so far"/>
    <System solver="Runge-Kutta [fixed, O(4)]" time-step="0.1">
      <DiffEqn symbol-ref="gut">
        <Expression>-absorption * gut</Expression>
      </DiffEqn>
      <DiffEqn symbol-ref="plasma">
        <Expression>absorption * gut - ln(2) / half_life * plasma</Expression>
      </DiffEqn>
    </System>
    <!-- "when true" fires at every check at which the condition holds, so one of the Rules must make it false
         again. -->
    <Event trigger="when true" time-step="0.5">
      <Condition>given &lt; 8 and time &gt;= given * interval</Condition>
      <Rule symbol-ref="gut">
        <Expression>gut + dose</Expression>
      </Rule>
      <Rule symbol-ref="given">
        <Expression>given + 1</Expression>
      </Rule>
    </Event>
  </Global>
  <Analysis>
    <Logger time-step="0.25">
      <Input>
        <Symbol symbol-ref="gut"/>
        <Symbol symbol-ref="plasma"/>
        <Symbol symbol-ref="given"/>
      </Input>
      <Output>
        <TextOutput file-format="csv"/>
      </Output>
      <Plots>
        <Plot time-step="10">
          <Style style="lines" line-width="2"/>
          <Terminal terminal="png"/>
          <X-axis minimum="0" maximum="100">
            <Symbol symbol-ref="time"/>
          </X-axis>
          <Y-axis minimum="0" maximum="250">
            <Symbol symbol-ref="gut"/>
            <Symbol symbol-ref="plasma"/>
          </Y-axis>
        </Plot>
      </Plots>
    </Logger>
    <ModelGraph format="dot" reduced="false" include-tags="#untagged"/>
  </Analysis>
</MorpheusModel>
