package auditindex

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// A summary has fanOut parts, or up to twice as many rather than leave a remainder.
// On level zero, where it is called a leaf, a part is about partRecords records.
const (
	fanOut      = maxParts / 2
	partRecords = 64
	leafRecords = fanOut * partRecords

	// leavesPerStep bounds how long a step holds its lock.
	leavesPerStep = 8
	// entriesPerRecord is how many entries take as long to merge as a record to read.
	entriesPerRecord = 16
)

// dropStale takes the notes of what was written, and deletes the summaries that they overlap.
func (t tables) dropStale() error {
	written, err := t.takeWritten()
	if err != nil || len(written) == 0 {
		return err
	}
	var stale []summary
	w := walk{
		tables: t, written: written, stale: func(s summary) { stale = append(stale, s) },
		summary: func(summary) error { return nil }, gap: func(span) error { return nil },
	}
	if err := w.run(topLevel, allTime); err != nil {
		return err
	}
	return t.drop(stale)
}

// dropOld deletes some of the summaries that begin before a time, and reports whether
// there were any. Those above go first, and one at a time, since they are large.
func (t tables) dropOld(before int64) (bool, error) {
	for level := topLevel; level >= 0 && before > allTime.first; level-- {
		old, err := t.summaries(level, span{allTime.first, before - 1}, nil)
		if level == topLevel {
			old = old[:min(1, len(old))]
		}
		if err != nil || len(old) > 0 {
			return true, cmp.Or(err, t.drop(old))
		}
	}
	return false, nil
}

// step makes a few of the missing summaries, and returns the work that it did, in
// records read. That is zero if none is missing.
func (t tables) step() (work int, err error) {
	var highest []summary
	var inner, outer []span
	w := walk{tables: t, summary: func(s summary) error { highest = append(highest, s); return nil }, gap: func(gap span) error {
		if gap.first == allTime.first || gap.last == allTime.last {
			outer = append(outer, gap)
		} else {
			inner = append(inner, gap)
		}
		return nil
	}}
	if err := w.run(topLevel, allTime); err != nil {
		return 0, err
	}
	// Gaps between summaries come first, or those beside them would be grouped without
	// theirs. The oldest is the least likely to be written to again.
	if len(inner) > 0 {
		return t.addLeaves(inner[len(inner)-1], true)
	}
	slices.Reverse(highest)
	if children := nextGroup(highest); children != nil {
		return t.addParent(children)
	}
	for i := 0; i < len(outer) && work == 0 && err == nil; i++ {
		work, err = t.addLeaves(outer[i], false)
	}
	return work, err
}

// nextGroup finds enough neighbours on one level to have a summary above them.
func nextGroup(summaries []summary) []summary {
	for len(summaries) > 0 {
		level, n := summaries[0].level, 1
		for n < len(summaries) && summaries[n].level == level {
			n++
		}
		switch {
		case level == topLevel || n < fanOut:
			summaries = summaries[n:]
		case n < maxParts:
			return summaries[:n]
		default:
			return summaries[:fanOut]
		}
	}
	return nil
}

func (t tables) addParent(children []summary) (work int, err error) {
	parent := summary{span: span{children[0].first, children[len(children)-1].last}, level: children[0].level + 1}
	lists := make([][]entry, len(children))
	for i, child := range children {
		if lists[i], err = t.entries(child, 1<<i); err != nil {
			return work, err
		}
		parent.starts = append(parent.starts, child.first)
		work += 1 + len(lists[i])/entriesPerRecord
	}
	return work, t.add(parent, merge(lists))
}

// addLeaves summarizes the start of a gap. Unless it is to be closed, that leaves at
// least a leaf's worth, among which the calls that are under way will mostly land.
func (t tables) addLeaves(gap span, closeGap bool) (work int, err error) {
	for range leavesPerStep {
		leaf := gap
		n, err := t.count(gap, 2*leafRecords)
		switch {
		case err == nil && n == 2*leafRecords:
			leaf.last, err = t.timeOf(gap, leafRecords-1)
		case !closeGap:
			return work, err
		}
		if err == nil {
			n, err = t.addLeaf(leaf)
		}
		if work += 1 + n; err != nil || leaf.last == gap.last {
			return work, err
		}
		gap.first = leaf.last + 1
	}
	return work, nil
}

// addLeaf returns how many records it read. Those that share a time share a part.
func (t tables) addLeaf(within span) (n int, err error) {
	leaf := summary{span: within, starts: []int64{within.first}}
	parts := map[key]uint32{}
	var previous int64
	var inPart int
	err = t.records(within, func(nanos int64, r *payloadlog.Record) {
		switch {
		case n == 0 && leaf.first == allTime.first: // An older record should not make it stale.
			leaf.first, leaf.starts[0] = nanos, nanos
		case inPart >= partRecords && nanos != previous && len(leaf.starts) < maxParts:
			leaf.starts, inPart = append(leaf.starts, nanos), 0
		}
		for k := range keysOf(r) {
			parts[k] |= 1 << (len(leaf.starts) - 1)
		}
		n, inPart, previous = n+1, inPart+1, nanos
	})
	if err != nil {
		return n, err
	}
	entries := make([]entry, 0, len(parts))
	for _, k := range slices.Sorted(maps.Keys(parts)) {
		entries = append(entries, entry{k, parts[k]})
	}
	return n, t.add(leaf, entries)
}
