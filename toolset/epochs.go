package toolset

import (
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A user's connection belongs to one epoch of an auth profile and a target. Pointing
// either elsewhere starts another, so pointing it back revives nothing.

// epochs are by the ID of the profile, and then of the target. The first is not stored.
func epochs() txn.Table[map[string]string] { return txn.Table[map[string]string]{Kind: txn.Epochs} }

func prepareAuthProfile(tx *txn.Tx, d *txn.Draft[mapping.AuthProfile]) error {
	d.Value.Warnings = nil
	if d.Value.Type == mapping.AuthorizationCode {
		d.Problems.Add("type", tx.RequireState("users' tokens are kept"))
	}
	d.Then = func() error { return startEpoch(tx, d.ID, disconnectedTargets(d.Previous.Value, d.Value)...) }
	return nil
}

// disconnectedTargets returns those whose connections a change to a profile ends.
func disconnectedTargets(before, after mapping.AuthProfile) []string {
	if before.Type != mapping.AuthorizationCode {
		return nil
	}
	sameServer := after.Type == before.Type && after.AuthURL == before.AuthURL && after.TokenURL == before.TokenURL &&
		after.Issuer == before.Issuer && after.ClientID == before.ClientID && after.Resource == before.Resource && after.Audience == before.Audience
	consented := !slices.ContainsFunc(after.Scopes, func(scope string) bool { return !slices.Contains(before.Scopes, scope) })
	return slices.DeleteFunc(slices.Clone(before.Targets), func(id string) bool {
		return sameServer && consented && slices.Contains(after.Targets, id)
	})
}

// disconnectMoved ends the connections to a target, if it has moved to another server.
func disconnectMoved(tx *txn.Tx, d *txn.Draft[mapping.Target]) error {
	if d.Previous.ID == "" || source.Origin(d.Previous.Value.URL) == source.Origin(d.Value.URL) {
		return nil
	}
	referrers, err := tx.Referrers(d.ID, txn.AuthProfile)
	if err != nil {
		return err
	}
	for _, r := range referrers {
		profile, err := authProfiles().Get(tx, r.ID)
		if err == nil && profile.Value.Type == mapping.AuthorizationCode {
			err = startEpoch(tx, r.ID, d.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func startEpoch(tx *txn.Tx, profileID string, targetIDs ...string) error {
	if len(targetIDs) == 0 {
		return nil
	}
	stored, err := epochs().Get(tx, profileID)
	if txn.Failed(err) {
		return err
	}
	next := txn.Object[map[string]string]{ID: profileID, Value: map[string]string{}}
	maps.Copy(next.Value, stored.Value)
	for _, id := range targetIDs {
		next.Value[id] = txn.NewID()
	}
	_, err = epochs().Put(tx, next)
	return err
}
