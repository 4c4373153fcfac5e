//! Two bar charts side by side, as SVG.

const ROW: usize = 22;
const TOP: usize = 44;
const LABELS: f64 = 130.0;
const PANEL: f64 = 280.0;
const GAP: f64 = 70.0;

pub fn draw(speedups: &[(String, f64)], executed: &[(String, f64)]) -> String {
    let names = if speedups.is_empty() { executed } else { speedups };
    let (width, height) = (LABELS + 2.0 * (PANEL + GAP), TOP + ROW * (names.len() + 1) + 8);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' fill='white'/>\n"
    );
    for (row, (name, _)) in names.iter().enumerate() {
        let (x, y) = (LABELS - 8.0, TOP + ROW * row + 13);
        svg += &format!("<text x='{x}' y='{y}' text-anchor='end'>{name}</text>\n");
    }
    svg += &panel(LABELS, "Times faster than LLVM (more is better)", speedups, (40.0, "40"), 0);
    let title = "Instructions executed (fewer is better)";
    svg += &panel(LABELS + PANEL + GAP, title, executed, (1.0, "LLVM"), 2);
    svg + "</svg>\n"
}

/// Bars from zero, with a dashed line at `mark`.
fn panel(
    left: f64,
    title: &str,
    bars: &[(String, f64)],
    mark: (f64, &str),
    digits: usize,
) -> String {
    let scale = PANEL / bars.iter().map(|bar| bar.1).fold(mark.0, f64::max);
    let mut svg = format!("<text x='{left}' y='24' font-weight='bold'>{title}</text>\n");
    for (row, (_, value)) in bars.iter().enumerate() {
        let (y, width) = (TOP + ROW * row, value * scale);
        let colour = if row + 1 == bars.len() { "#1b4f8a" } else { "#7aa9d9" };
        svg +=
            &format!("<rect x='{left}' y='{y}' width='{width:.1}' height='16' fill='{colour}'/>");
        let (x, y) = (left + PANEL + 6.0, y + 13);
        svg += &format!("<text x='{x}' y='{y}'>{value:.digits$}</text>\n");
    }
    let (x, bottom) = (left + mark.0 * scale, TOP + ROW * bars.len());
    svg += &format!(
        "<path d='M{x:.1} {}V{bottom}' stroke='#c0392b' stroke-dasharray='4 3'/>",
        TOP - 6
    );
    let (y, label) = (bottom + 16, mark.1);
    svg + &format!("<text x='{x:.1}' y='{y}' text-anchor='middle' fill='#c0392b'>{label}</text>\n")
}
