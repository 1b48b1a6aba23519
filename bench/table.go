package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
)

// table gathers measurements of several things for several contestants.
type table struct {
	title         string
	ratios        bool
	rows, columns []string
	samples       map[[2]string][]float64
}

func newTable(title string) *table {
	return &table{title: title, ratios: true, samples: map[[2]string][]float64{}}
}

func (t *table) add(row, column string, values ...float64) {
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, column) {
		t.columns = append(t.columns, column)
	}
	t.samples[[2]string{row, column}] = append(t.samples[[2]string{row, column}], values...)
}

// print shows the medians, and the first column's as a ratio to each other's.
func (t *table) print() {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "\n", t.title)
	for _, column := range t.columns {
		fmt.Fprint(w, "\t", column)
	}
	for _, column := range t.columns[1:] {
		if t.ratios {
			fmt.Fprint(w, "\t÷ ", column)
		}
	}
	for _, row := range t.rows {
		fmt.Fprint(w, "\n  ", row)
		var ours float64
		var ratios string
		for i, column := range t.columns {
			samples, figure, ratio := t.samples[[2]string{row, column}], "", ""
			if len(samples) > 0 {
				median := quantile(samples, 0.5)
				figure = fmt.Sprintf("%.2f", median)
				if i == 0 {
					ours = median
				} else if median > 0 {
					ratio = fmt.Sprintf("%.2f", ours/median)
				}
			}
			if fmt.Fprint(w, "\t", figure); i > 0 && t.ratios {
				ratios += "\t" + ratio
			}
		}
		fmt.Fprint(w, ratios)
	}
	fmt.Fprintln(w)
	check(w.Flush())
}

func quantile[T cmp.Ordered](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[min(int(q*float64(len(values))), len(values)-1)]
}
