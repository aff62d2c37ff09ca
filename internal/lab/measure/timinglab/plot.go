package timinglab

import (
	"bytes"
	"fmt"
	"math"
)

// Plot draws predicted against actual time as SVG, one panel for each result,
// on logarithmic axes. The band holds the predictions within 25%.
func Plot(results []Result) []byte {
	const side, margin, columns = 300.0, 60.0, 2
	low, high := math.Inf(1), math.Inf(-1)
	for _, p := range results[0].points {
		low, high = min(low, math.Floor(math.Log10(p.actual))), max(high, math.Floor(math.Log10(p.actual))+1)
	}
	place := func(ms float64) float64 { return side * min(max((math.Log10(ms)-low)/(high-low), 0), 1) }

	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%g" height="%g" font-family="sans-serif" font-size="11" text-anchor="middle">
<title>Predicted against actual run time</title><rect width="100%%" height="100%%" fill="white"/>
`, columns*(side+1.5*margin), float64((len(results)+1)/columns)*(side+1.5*margin))
	for i, r := range results {
		fmt.Fprintf(&svg, `<g transform="translate(%g %g)">
<text x="%g" y="-12" font-size="13">%s: %.0f%% within 25%%</text>
<text x="%[3]g" y="%[6]g">actual, ms</text><text transform="translate(-44 %[3]g) rotate(-90)">predicted, ms</text>
`, margin+float64(i%columns)*(side+1.5*margin), margin/1.5+float64(i/columns)*(side+1.5*margin), side/2, r.Method, 100*r.Within25, side+32)
		for power := low; power <= high; power++ {
			ms := math.Pow(10, power)
			fmt.Fprintf(&svg, `<path d="M%.1f 0V%g M0 %.1fH%[2]g" stroke="#ddd"/><text x="%.1[1]f" y="%[4]g">%.4[5]g</text><text x="-5" y="%.1[3]f" dy="4" text-anchor="end">%.4[5]g</text>
`, place(ms), side, side-place(ms), side+15, ms)
		}
		band := side * math.Log10(1.25/0.75) / (high - low) / math.Sqrt2
		fmt.Fprintf(&svg, `<path d="M0 %gL%[1]g 0" stroke="#f5b041" stroke-width="%.1f"/><g fill="#1f5f99" fill-opacity=".45">`, side, band)
		for _, p := range r.points {
			fmt.Fprintf(&svg, `<circle cx="%.1f" cy="%.1f" r="1.7"/>`, place(p.actual), side-place(p.predicted))
		}
		svg.WriteString("</g></g>\n")
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
