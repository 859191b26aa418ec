package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/proof"
)

const maxFindings = 100

// A placed entry has its place among all of an export's entries.
type placed struct {
	proof.Entry
	place int
}

// A batch is the entries of one line, which the lines after it must match.
type batch struct {
	// awaited are the entries that no line has matched yet, by ID.
	awaited map[string]placed
	sealed  bool
	// next is the place after that of the last match, and end the one after the batch.
	next, end int
}

func (v *verifier) openBatch(entries []proof.Entry, sealed bool) {
	start := v.batch.end
	v.batch = batch{awaited: map[string]placed{}, sealed: sealed, next: start, end: start + len(entries)}
	for id, i := range proof.Standing(entries) {
		v.batch.awaited[proof.AsInJSON(id)] = placed{entries[i], start + i}
	}
	for i, e := range entries {
		intent, replaces := v.intents[e.ID]
		switch {
		case replaces && (e.Origin == proof.Foreign || e.Origin == proof.Adopted && intent.Origin == proof.Own):
			v.report(Edited, placed{e, start + i}, 0)
		case e.Origin == proof.Foreign:
			v.report(Inserted, placed{e, start + i}, 0)
		}
		if e.Kind == proof.Intent && !v.pruned(e) {
			v.intents[e.ID] = placed{e, start + i}
		} else {
			delete(v.intents, e.ID)
		}
	}
}

// match holds what a line says against the entry with its ID.
func (v *verifier) match(found proof.Entry, line int) {
	b := &v.batch
	e, ok := b.awaited[found.ID]
	if !ok {
		v.report(Inserted, placed{found, b.next}, line)
		return
	}
	delete(b.awaited, found.ID)
	if e.Kind == proof.Intent && v.intents[e.ID].place == e.place {
		delete(v.intents, e.ID)
	}
	switch {
	case e.Origin == proof.Foreign || e.Digest != found.Digest:
		v.report(Edited, e, line)
	case e.place < b.next:
		v.report(Moved, e, line)
	default:
		v.count(e.Entry)
	}
	b.next = max(b.next, e.place+1)
}

func (v *verifier) count(e proof.Entry) {
	switch at := time.Unix(0, e.At).UTC(); {
	case !v.batch.sealed:
		if v.Unsealed++; e.Kind != proof.Change && (v.OldestUnsealed.IsZero() || at.Before(v.OldestUnsealed)) {
			v.OldestUnsealed = at
		}
	case e.Kind == proof.Change:
		v.Changes++
	case e.Origin == proof.Adopted:
		v.Records++
		v.Adopted++
	default:
		v.Records++
	}
}

// closeBatch reports the entries that no line has matched. An intent waits for its outcome.
func (v *verifier) closeBatch() {
	for _, e := range v.batch.awaited {
		if e.Kind != proof.Intent {
			v.missing(e)
		}
	}
	v.batch.awaited, v.batch.next = nil, v.batch.end
}

func (v *verifier) missing(e placed) {
	if !v.pruned(e.Entry) {
		v.report(Removed, e, 0)
	}
}

func (v *verifier) pruned(e proof.Entry) bool {
	return e.Kind != proof.Change && time.Unix(0, e.At).Before(v.PrunedBefore)
}

func (v *verifier) report(fault Fault, e placed, line int) {
	f := Finding{Fault: fault, ExecutionID: e.ID, Line: line}
	if e.Kind == proof.Change {
		f.ExecutionID, f.Revision = "", e.At
	}
	v.findings.add(e.place, proof.AsInJSON(e.ID), f)
}

// findings are the first that are wrong, by their places.
type findings []placedFinding

type placedFinding struct {
	Finding
	place int
	id    string
}

// add keeps one finding for an ID: the first, with a line if a later one knows it.
func (all *findings) add(place int, id string, f Finding) {
	if i := slices.IndexFunc(*all, func(other placedFinding) bool { return id != "" && other.id == id }); i >= 0 {
		first := &(*all)[i]
		if first.Fault == Removed && f.Fault == Inserted || first.Fault == Inserted && f.Fault == Removed {
			first.Fault = Moved
		}
		first.Line = cmp.Or(first.Line, f.Line)
		return
	}
	i, _ := slices.BinarySearchFunc(*all, place+1, func(other placedFinding, place int) int { return cmp.Compare(other.place, place) })
	*all = slices.Insert(*all, i, placedFinding{f, place, id})
	*all = (*all)[:min(len(*all), maxFindings)]
}

func (all findings) list() (list []Finding) {
	for _, f := range all {
		list = append(list, f.Finding)
	}
	return list
}
