package rollup

import (
	"iter"
	"time"
)

// A span is a length of time in UTC's calendar. The values are part of stored keys.
type span string

const (
	hour  span = "hour"
	day   span = "day"
	month span = "month"
	// ever has one bucket, which starts at the zero time.
	ever span = "ever"
)

// Hours and days are kept for this long, and months for good.
const (
	keepHours = 8 * 24 * time.Hour
	keepDays  = 400 * 24 * time.Hour
)

// floor returns the start of the span that t is in.
func (s span) floor(t time.Time) time.Time {
	switch t = t.UTC(); s {
	case hour:
		return t.Truncate(time.Hour)
	case day:
		return t.Truncate(24 * time.Hour)
	case month:
		return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Time{}
}

// next returns the end of the hour, day or month that t is in.
func (s span) next(t time.Time) time.Time {
	switch t = s.floor(t); s {
	case hour:
		return t.Add(time.Hour)
	case day:
		return t.Add(24 * time.Hour)
	}
	return t.AddDate(0, 1, 0)
}

// expiry returns when the bucket that t is in may go, or zero for never. A period that ends
// where hours are kept needs all of that day's, and likewise the days of a month.
func (s span) expiry(t time.Time) time.Time {
	const clockSkew = time.Hour
	switch s {
	case hour:
		return day.next(t).Add(keepHours + clockSkew)
	case day:
		return month.next(t).Add(keepDays + clockSkew)
	}
	return time.Time{}
}

// finest returns the shortest span that is kept of a time.
func finest(t, now time.Time) span {
	switch age := now.Sub(t); {
	case age <= keepHours:
		return hour
	case age <= keepDays:
		return day
	}
	return month
}

// A period is the time from since, and before until.
type period struct{ since, until time.Time }

// rounded returns the shortest period around p that kept buckets add up to, and the step of its series.
func (p period) rounded(now time.Time) (period, span) {
	const mostHourly = 3 * 24 * time.Hour
	first := finest(p.since, now)
	step := first
	if length := p.until.Sub(p.since).Truncate(time.Hour); length > keepDays {
		step = month
	} else if length > mostHourly && step == hour {
		step = day
	}
	return period{first.floor(p.since), finest(p.until, now).next(p.until.Add(-1))}, step
}

// steps divides the period wherever a span ends.
func (p period) steps(s span) iter.Seq[period] {
	return func(yield func(period) bool) {
		for since := p.since; since.Before(p.until); since = s.next(since) {
			step := period{since, s.next(since)}
			if step.until.After(p.until) {
				step.until = p.until
			}
			if !yield(step) {
				return
			}
		}
	}
}

// cover yields the fewest spans that make up a rounded period, each with its start.
func (p period) cover() iter.Seq2[span, time.Time] {
	return func(yield func(span, time.Time) bool) {
		for start := p.since; start.Before(p.until); {
			longest := hour
			for _, s := range []span{day, month} {
				if s.floor(start).Equal(start) && !s.next(start).After(p.until) {
					longest = s
				}
			}
			if !yield(longest, start) {
				return
			}
			start = longest.next(start)
		}
	}
}
