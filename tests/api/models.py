"""Small models for the tests of the API, sweeps and fits."""


def model(body, *, lattice="linear", size="1, 0, 0", stop=10, boundary="periodic"):
    return f"""<MorpheusModel version="4">
  <Space>
    <Lattice class="{lattice}">
      <Size symbol="size" value="{size}"/>
      <BoundaryConditions>
        <Condition boundary="x" type="{boundary}"/><Condition boundary="y" type="{boundary}"/>
      </BoundaryConditions>
      <Neighborhood><Order>2</Order></Neighborhood>
    </Lattice><SpaceSymbol symbol="space"/>
  </Space>
  <Time><StartTime value="0"/><StopTime value="{stop}"/><TimeSymbol symbol="time"/></Time>
  {body}
</MorpheusModel>"""


def logger(step, *symbols):
    inputs = "".join(f'<Symbol symbol-ref="{symbol}"/>' for symbol in symbols)
    return f'<Analysis><Logger time-step="{step}"><Input>{inputs}</Input></Logger></Analysis>'


def logistic(analysis="", solver='solver="adaptive45"'):
    return model(f"""<Global>
    <Constant symbol="r" value="1"/><Constant symbol="K" value="10"/>
    <Variable symbol="n" value="1"/><Variable symbol="twice" value="0"/>
    <System {solver}><DiffEqn symbol-ref="n"><Expression>r * n * (1 - n / K)</Expression></DiffEqn></System>
    <Equation symbol-ref="twice"><Expression>2 * n</Expression></Equation>
  </Global>{analysis}""")


def walkers(analysis="", stop=40):
    """Cells that drift along x round a torus, and secrete."""
    body = f"""<Global>
    <Constant symbol="target" value="25"/><Constant symbol="push" value="0.5"/>
    <Field symbol="u" value="0"><Diffusion rate="0.1"/></Field>
    <Constant symbol="source" value="0"/>
    <System solver="euler" time-step="0.5">
      <DiffEqn symbol-ref="u"><Expression>source - u / 9</Expression></DiffEqn>
    </System>
  </Global>
  <CellTypes>
    <CellType name="medium" class="medium"/>
    <CellType name="walker" class="biological">
      <Property symbol="source" value="1"/><Property symbol="whim" value="0"/>
      <Equation symbol-ref="whim"><Expression>rand_uni(0, 1) + 0 * time</Expression></Equation>
      <VolumeConstraint target="target" strength="1"/>
      <DirectedMotion direction="1, 0, 0" strength="push * 2 * whim"/>
    </CellType>
  </CellTypes>
  <CPM>
    <Interaction>
      <Contact type1="walker" type2="medium" value="4"/><Contact type1="walker" type2="walker" value="12"/>
    </Interaction>
    <ShapeSurface scaling="norm"><Neighborhood><Order>2</Order></Neighborhood></ShapeSurface>
    <MonteCarloSampler stepper="edgelist">
      <MCSDuration value="1"/><MetropolisKinetics temperature="2"/><Neighborhood><Order>2</Order></Neighborhood>
    </MonteCarloSampler>
  </CPM>
  <CellPopulations><Population type="walker" size="0">
    <InitRectangle mode="regular" number-of-cells="6"><Dimensions origin="0, 0, 0" size="40, 30, 0"/></InitRectangle>
  </Population></CellPopulations>{analysis}"""
    return model(body, lattice="square", size="40, 30, 0", stop=stop)
