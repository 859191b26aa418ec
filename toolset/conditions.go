package toolset

import (
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// preparePolicy compiles a draft's conditions, and arranges for a changed one to
// be held against the tools that the policy governs.
func preparePolicy(tx *txn.Tx, d *txn.Draft[access.Policy]) error {
	is, was := d.Value, d.Previous.Value
	if is.Approval != nil {
		d.Problems.Add("approval", tx.CheckApprovals())
	}
	reads := func(condition string) ([]access.ArgumentPath, error) {
		rule, err := access.Policy{When: condition}.Compile(tx.Conditions)
		if err != nil {
			return nil, err
		}
		return rule.Reads(), nil
	}
	var changed string
	var excused []access.ArgumentPath
	for _, c := range []struct{ path, is, was string }{
		{"approval.when", is.ApprovalCondition(), was.ApprovalCondition()}, {"when", is.When, was.When},
	} {
		paths, err := reads(c.is)
		if d.Problems.Add(c.path, err); len(paths) > 0 && c.is != c.was {
			changed = c.path
		}
		readBefore, _ := reads(c.was) // One that no longer compiles excuses nothing.
		excused = append(excused, readBefore...)
	}
	if changed != "" && d.Previous.ID != "" {
		d.Finally = func() error {
			return toolrows.CheckBound(tx, d.ID, changed, func(toolrows.Row) bool { return true }, excused)
		}
	}
	return nil
}

// checkRequiredPolicy arranges for a mapping's new required policy to be held
// against the tools that are drawn from it.
func checkRequiredPolicy(tx *txn.Tx, d *txn.Draft[mapping.Mapping]) {
	if id := d.Value.RequiredPolicy; id != "" && id != d.Previous.Value.RequiredPolicy {
		d.Finally = func() error {
			return toolrows.CheckBound(tx, id, "requiredPolicy", func(row toolrows.Row) bool { return row.Mapping == d.ID }, nil)
		}
	}
}

// conditions warns of a condition that cannot be evaluated for the tool. Only an
// actor who manages the toolset learns which.
func (w *warner) conditions(row toolrows.StoredRow, e EndpointRef) error {
	manages := w.tx.Manages(txn.Toolset, w.toolset.Name)
	for _, id := range row.Value.Policies() {
		misfits, err := w.fitter.Check(row.Value, id)
		if err != nil {
			return err
		}
		if len(misfits) == 0 {
			continue
		}
		const denied = "The tool %q is denied to everyone, because "
		switch m := misfits[0]; {
		case !manages:
			w.add(Blocked, row.Name, e, denied+"one of its rules can no longer be evaluated.", row.Name)
		case m.Err != nil:
			w.add(Blocked, row.Name, e, denied+"the condition of policy %q cannot be evaluated: %v.", row.Name, m.Policy, m.Err)
		default:
			w.add(Blocked, row.Name, e, denied+"policy %q reads %q, which is no longer one of its arguments. Change the policy, or restore the argument.",
				row.Name, m.Policy, m.Argument)
		}
		break
	}
	return nil
}
