package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/proof"
)

// A tree is built again from an export's entries, and held to checkpoints as it grows.
type tree struct {
	proof.Tree
	log    proof.Log
	signed proof.Root
	// broken reports that entries are missing or out of place, so that no root can be worked out.
	broken bool
	// ahead are the earlier checkpoints that the tree has yet to reach, smallest first.
	ahead []earlier
	// differs is the time of the first earlier checkpoint that it did not match.
	differs time.Time
}

// An earlier is what a checkpoint says of one tree.
type earlier struct {
	proof.Root
	time time.Time
}

func (t *tree) extend(first int64, entries []proof.Entry) {
	if t.broken = t.broken || first != t.Size; t.broken {
		return
	}
	for len(t.ahead) > 0 && t.ahead[0].Size <= t.Size+int64(len(entries)) {
		e, n := t.ahead[0], t.ahead[0].Size-t.Size
		t.Tree, entries, t.ahead = t.Append(entries[:n]...), entries[n:], t.ahead[1:]
		if t.Root() != e.Root && t.differs.IsZero() {
			t.differs = e.time
		}
	}
	t.Tree = t.Append(entries...)
}

// expect has the trees held to the tenant's earlier checkpoints. One whose entries retention
// has dropped can show nothing of the records, so there must be one that is later.
func (v *verifier) expect(tokens []string, own proof.Checkpoint) error {
	records, changes := v.trees[proof.Records], v.trees[proof.Changes]
	var untrusted error
	for _, token := range tokens {
		c, err := proof.Open[proof.Checkpoint](token, v.keys)
		if err != nil { // It may be a caller's text, in a log.
			untrusted = err
			v.Ignored++
		}
		if err != nil || c.Tenant != own.Tenant {
			continue
		}
		if !c.Began.Equal(own.Began) {
			v.otherLog = c.Time
		} else if c.Adopts.IsZero() {
			v.adoptedWithin = min(v.adoptedWithin, c.Records.Size)
		}
		changes.ahead = append(changes.ahead, earlier{c.Changes, c.Time})
		if c.Records.Size >= own.Dropped.Size {
			records.ahead = append(records.ahead, earlier{c.Records, c.Time})
		}
	}
	for _, t := range v.trees {
		slices.SortStableFunc(t.ahead, func(a, b earlier) int { return cmp.Compare(a.Size, b.Size) })
	}
	switch v.Extends = len(records.ahead); {
	case untrusted != nil && len(changes.ahead) == 0:
		return fmt.Errorf("the earlier checkpoint cannot be trusted: %w", untrusted)
	case len(tokens) > 0 && len(changes.ahead) == 0:
		return fmt.Errorf("none of the earlier checkpoints is of tenant %s", own.Tenant)
	case len(tokens) > 0 && len(records.ahead) == 0:
		return fmt.Errorf("the earlier checkpoints are older than all that retention has left, which is from %s; give a later one", own.Pruned.Format(time.RFC3339))
	}
	return nil
}

// disown makes foreign the entries of a line that were adopted after adoption had ended. A
// gateway adopts again if its log is set back, and seals the rest just as it did before.
func (v *verifier) disown(l proof.Line, entries []proof.Entry) {
	first := l.First
	if l.Log == proof.Unsealed {
		first = v.trees[proof.Records].signed.Size
	}
	for i, e := range entries {
		if e.Origin == proof.Adopted && first+int64(i) >= v.adoptedWithin {
			entries[i].Origin = proof.Foreign
		}
	}
}

// checkTrees returns what is wrong with the trees, once they have all their entries.
func (v *verifier) checkTrees() (found []Finding) {
	if !v.otherLog.IsZero() {
		found = append(found, Finding{Fault: Rewritten, Detail: fmt.Sprintf(
			"the checkpoint of %s is of another log: this one was begun anew", v.otherLog.Format(time.RFC3339))})
	}
	for _, t := range []*tree{v.trees[proof.Records], v.trees[proof.Changes]} {
		t.extend(t.Size, nil)
		switch {
		case t.broken || t.Root() != t.signed:
			found = append(found, Finding{Fault: Rewritten, Detail: fmt.Sprintf("the entries of the log of %s are not those that were signed", t.log)})
		case !t.differs.IsZero():
			found = append(found, Finding{Fault: Rewritten, Detail: fmt.Sprintf(
				"the log of %s does not extend the checkpoint of %s: it was restored or rewritten", t.log, t.differs.Format(time.RFC3339))})
		case len(t.ahead) > 0:
			e, why := t.ahead[len(t.ahead)-1], "its tail was cut off, or it was restored"
			if e.time.After(v.exported) {
				why = "the export is older than that checkpoint"
			}
			found = append(found, Finding{Fault: Cut, Detail: fmt.Sprintf(
				"the log of %s has %d entries, and had %d at %s: %s", t.log, t.Size, e.Size, e.time.Format(time.RFC3339), why)})
		}
	}
	return found
}
