package toolrows

import (
	"cmp"
	"errors"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// SetRules replaces a tool's own rules, given by name.
func SetRules(tx *txn.Tx, t StoredRow, rules AccessRules) error {
	var problems problem.List
	if _, err := tx.Resolve(rules.Refs(""), &problems); err != nil {
		return err
	}
	s := step{before: t, after: t, paths: Paths{Policy: "policy", DefaultPolicy: "policy", Auth: "auth"}}
	s.after.Value.Rules = rules
	if t.Value.Publisher.Kind == txn.Exposure && rules.Auth != "" {
		problems.Addf("auth", "an exposed function sends no request, so it takes no auth profile")
	} else if err := cmp.Or(checkAuth(tx, s, "auth", &problems), checkUse(tx, s, &problems)); err != nil {
		return err
	}
	conditions := conditionProblems{ConditionChecker: NewConditionChecker(tx)}
	if err := conditions.step(s); err != nil {
		return err
	}
	problems = append(problems, conditions.problems()...)
	if len(problems) > 0 || rules == t.Value.Rules {
		return problems.Err()
	}
	return write(tx, s)
}

// write stores a row. A change of its rules is recorded, and makes a new version
// of its publisher.
func write(tx *txn.Tx, s step) error {
	was, row := s.before.Value, &s.after.Value
	if s.before.ID != "" && (was.InForce() != row.InForce() || was.Required != row.Required || was.Target != row.Target) {
		row.Rebindings++
	}
	if err := put(tx, s.after); err != nil || s.before.Value.Rules == s.after.Value.Rules {
		return err
	}
	before, err := s.before.Value.Rules.Named(tx)
	if err != nil {
		return err
	}
	after, err := s.after.Value.Rules.Named(tx)
	if err != nil {
		return err
	}
	if err := txn.Record(tx, change("set-rules", s.after), &before, &after); err != nil {
		return err
	}
	return tx.Touch(s.after.Value.Publisher.Kind, s.after.Value.Publisher.ID)
}

func change(action string, t StoredRow) txn.Change {
	return txn.Change{Action: action, Kind: txn.Tool, Name: t.Name, Publisher: t.Value.Publisher}
}

// checkAuth adds a problem if the step newly binds a tool's own auth profile to
// a publisher or target that the profile does not permit.
func checkAuth(tx *txn.Tx, s step, path string, problems *problem.List) error {
	was, row := s.before.Value, s.after.Value
	unchanged := was.Rules.Auth == row.Rules.Auth && was.Target == row.Target && was.PublisherName == row.PublisherName
	if unchanged || row.Target == "" || !row.Selected && was.Rules.Auth == row.Rules.Auth {
		return nil
	}
	return CheckProfile(tx, row.Rules.Auth, row.PublisherName, row.Target, path, problems)
}

// CheckProfile adds a problem at path unless the toolset may send the auth
// profile to the target. A profile or target that does not exist is left to
// whoever resolved its name.
func CheckProfile(tx *txn.Tx, profileID, toolset, targetID, path string, problems *problem.List) error {
	profile, err := txn.Table[mapping.AuthProfile]{Kind: txn.AuthProfile}.Get(tx, profileID)
	if errors.Is(err, problem.ErrNotFound) || targetID == txn.Deleted {
		return nil
	}
	if err == nil {
		problems.Add(path, publish.MaySend(toolset, profile.Value, targetID))
	}
	return err
}
