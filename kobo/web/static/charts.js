// Draws each figure of the page with Plotly, in the page's own colours.
"use strict";

const CONFIG = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["zoomIn2d", "zoomOut2d", "resetScale2d"]],
  showTips: false,
};

function draw(box) {
  const style = getComputedStyle(box);
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  const { data, layout } = JSON.parse(box.dataset.figure);
  for (const trace of data) {
    const own = colour(`series-${trace.meta.colour}`);
    if (trace.meta.isGuide) trace.line = { color: colour("soft"), width: 1, dash: "dot" };
    else if (trace.meta.isBand) trace.fillcolor = `${own}30`;
    else Object.assign(trace, { line: { color: own, width: 2 }, marker: { ...trace.marker, color: own, line: { width: 0 } } });
  }
  const usual = { gridcolor: colour("line"), linecolor: colour("line"), zeroline: false, automargin: true, ticklabelstandoff: 6 };
  const styled = (axis) => ({ ...usual, ...axis, title: { ...axis.title, standoff: 16 } });
  // When the window is resized, Plotly takes the height of the box, so the box must have its own.
  box.style.height = `${layout.height ?? 320}px`;
  return Plotly.react(box, data, {
    showlegend: false,
    ...layout,
    xaxis: styled(layout.xaxis),
    yaxis: styled(layout.yaxis),
    // On a touch screen a drag must scroll the page. The buttons zoom there.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    margin: { l: 10, r: 24, t: 28, b: 10 },
    font: { family: style.fontFamily, color: colour("soft"), size: 12 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    legend: { ...layout.legend, orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom", font: { color: colour("ink") } },
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("edge"), font: { color: colour("ink") } },
    modebar: { bgcolor: "rgba(0,0,0,0)", color: colour("soft"), activecolor: colour("accent") },
  }, CONFIG);
}

for (const box of document.querySelectorAll("[data-figure]")) {
  draw(box).then(() => {
    box.on("plotly_click", ({ points: [point] }) => point.customdata && location.assign(point.customdata));
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw(box));
}
