package toolset

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func epochs() txn.Table[map[string]txn.Epoch] {
	return txn.Table[map[string]txn.Epoch]{Kind: txn.Epochs}
}

func prepareAuthProfile(tx *txn.Tx, d *txn.Draft[mapping.AuthProfile]) error {
	d.Value.Warnings = nil
	if d.Value.Type == mapping.AuthorizationCode {
		d.Problems.Add("type", tx.RequireState("users' tokens are kept"))
	}
	d.Then = func() error {
		return startEpoch(tx, txn.Epoch{Server: txn.NewID()}, d.ID, disconnectedTargets(d.Previous.Value, d.Value)...)
	}
	return checkVariables(tx, d)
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

// disconnectMoved starts the epochs that a target's new URL calls for.
func disconnectMoved(tx *txn.Tx, d *txn.Draft[mapping.Target]) error {
	if d.Previous.ID == "" {
		return nil
	}
	next := txn.Epoch{URL: txn.NewID()}
	if source.Origin(d.Previous.Value.URL) != source.Origin(d.Value.URL) {
		next.Server = txn.NewID()
	}
	referrers, err := tx.Referrers(d.ID, txn.AuthProfile)
	if err != nil {
		return err
	}
	for _, r := range referrers {
		profile, err := authProfiles().Get(tx, r.ID)
		if err == nil && profile.Value.Type == mapping.AuthorizationCode {
			err = startEpoch(tx, next, r.ID, d.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// startEpoch gives a profile's targets the parts of next that are set.
func startEpoch(tx *txn.Tx, next txn.Epoch, profileID string, targetIDs ...string) error {
	if len(targetIDs) == 0 {
		return nil
	}
	stored, err := epochs().Get(tx, profileID)
	if txn.Failed(err) {
		return err
	}
	all := map[string]txn.Epoch{}
	maps.Copy(all, stored.Value)
	for _, id := range targetIDs {
		all[id] = txn.Epoch{Server: cmp.Or(next.Server, all[id].Server), URL: cmp.Or(next.URL, all[id].URL), Rollback: cmp.Or(next.Rollback, all[id].Rollback)}
	}
	_, err = epochs().Put(tx, txn.Object[map[string]txn.Epoch]{ID: profileID, Value: all})
	return err
}
