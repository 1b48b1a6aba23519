package job

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Money is a whole number of micro-dollars, so that sums are exact.
// In JSON it is a number of dollars.
type Money int64

// Common amounts.
const (
	Cent   Money = 10_000
	Dollar Money = 1_000_000
)

// Dollars rounds an amount to the nearest micro-dollar.
func Dollars(amount float64) Money { return Money(math.Round(amount * float64(Dollar))) }

// Dollars is the amount for display and for ratios, not for sums.
func (m Money) Dollars() float64 { return float64(m) / float64(Dollar) }

// Decimal is the exact number of dollars, without trailing zeros.
func (m Money) Decimal() string { return strconv.FormatFloat(m.Dollars(), 'f', -1, 64) }

// String rounds to cents, but never shows real spend as $0.00.
func (m Money) String() string {
	if m > 0 && m < Cent {
		return "$" + strings.TrimRight(fmt.Sprintf("%.6f", m.Dollars()), "0")
	}
	return fmt.Sprintf("$%.2f", m.Dollars())
}

// MarshalJSON writes the amount in dollars.
func (m Money) MarshalJSON() ([]byte, error) { return []byte(m.Decimal()), nil }

// UnmarshalJSON reads an amount in dollars.
func (m *Money) UnmarshalJSON(data []byte) error {
	amount, err := strconv.ParseFloat(string(data), 64)
	if err != nil {
		return fmt.Errorf("%s is not an amount of dollars", data)
	}
	*m = Dollars(amount)
	return nil
}
