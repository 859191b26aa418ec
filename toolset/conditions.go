package toolset

import (
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// TypeMismatch warns that a policy's condition takes an argument of a tool for another type than it
// has, as after a republish. The tool is served, but that part of the condition fails, or always has one answer.
const TypeMismatch WarningKind = "type-mismatch"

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
	var excused toolrows.Excused
	for _, c := range []struct{ path, is, was string }{
		{"approval.when", is.ApprovalCondition(), was.ApprovalCondition()}, {"when", is.When, was.When},
	} {
		paths, err := reads(c.is)
		if d.Problems.Add(c.path, err); len(paths) > 0 && c.is != c.was {
			changed = c.path
		}
		readBefore, _ := reads(c.was) // One that no longer compiles excuses nothing.
		excused.Arguments, excused.Expressions = append(excused.Arguments, readBefore...), append(excused.Expressions, c.was)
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
			return toolrows.CheckBound(tx, id, "requiredPolicy", func(row toolrows.Row) bool { return row.Mapping == d.ID }, toolrows.Excused{})
		}
	}
}

// conditions warns of a condition that cannot be evaluated for the tool. Only an
// actor who manages the toolset learns which.
func (w *warner) conditions(row toolrows.StoredRow, e EndpointRef) error {
	var misfits []toolrows.BadCondition
	for _, id := range row.Value.Policies() {
		bad, err := w.fitter.Check(row.Value, id)
		if err != nil {
			return err
		}
		misfits = append(misfits, bad...)
	}
	if len(misfits) == 0 {
		return nil
	}
	const denied = "The tool %q is denied to everyone, because "
	gravest := max(slices.IndexFunc(misfits, func(m toolrows.BadCondition) bool { return m.Mismatch == "" }), 0)
	switch m, manages := misfits[gravest], w.tx.Manages(txn.Toolset, w.toolset.Name); {
	case m.Mismatch != "" && manages:
		w.add(TypeMismatch, row.Name, e, "The condition of policy %q does not suit the arguments of the tool %q: %s.", m.Policy, row.Name, m.Mismatch)
	case m.Mismatch != "":
		w.add(TypeMismatch, row.Name, e, "One of the rules of the tool %q does not suit the types of its arguments.", row.Name)
	case !manages:
		w.add(Blocked, row.Name, e, denied+"one of its rules can no longer be evaluated.", row.Name)
	case m.Err != nil:
		w.add(Blocked, row.Name, e, denied+"the condition of policy %q cannot be evaluated: %v.", row.Name, m.Policy, m.Err)
	default:
		w.add(Blocked, row.Name, e, denied+"policy %q reads %q, which is no longer one of its arguments. Change the policy, or restore the argument.",
			row.Name, m.Policy, m.Argument)
	}
	return nil
}
