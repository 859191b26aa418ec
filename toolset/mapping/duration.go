package mapping

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// A Duration is a [time.Duration] that is written as text, such as "30s". The text
// may begin with a number of days, of 24 hours each, as in "31d" or "1d12h".
type Duration time.Duration

// String returns several whole days as "31d", and any other as [time.Duration] does.
func (d Duration) String() string {
	if t := time.Duration(d); t > day && t%day == 0 {
		return fmt.Sprintf("%dd", t/day)
	}
	return time.Duration(d).String()
}

// MarshalText implements [encoding.TextMarshaler]. It writes days as hours, which
// [time.ParseDuration] and every version of this package can read.
func (d Duration) MarshalText() ([]byte, error) {
	return []byte(time.Duration(d).String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(daysAsHours(string(text)))
	if err != nil {
		return fmt.Errorf("%.40q is not a duration; write it with a unit, as in 30s, 2m, 12h or 7d", text)
	}
	*d = Duration(parsed)
	return nil
}

// daysAsHours turns "1.5d30m" into "36h30m", and leaves text without days as it is.
func daysAsHours(text string) string {
	number, rest, found := strings.Cut(text, "d")
	days, err := strconv.ParseFloat(number, 64)
	if !found || err != nil {
		return text
	}
	return strconv.FormatFloat(days*day.Hours(), 'f', -1, 64) + "h" + rest
}
