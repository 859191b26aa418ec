package main

import (
	"context"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// publish is the platform team's work: it makes one endpoint of the directory a
// tool of one client, and returns that client's API key.
func publish(ctx context.Context, admin *toolset.Admin, directoryURL string) (secret string, err error) {
	api, err := openapi.Import(description)
	if err != nil {
		return "", err
	}
	directory := mapping.Mapping{Name: "directory", API: api, Endpoints: map[string]mapping.Rules{
		"pplSrch": {
			Name:        "find_research_experts",
			Description: "Search the directory for researchers in a field, optionally of one role.",
			Request: map[string]mapping.Field{
				"kw_txt":  {As: "topic"},
				"rl_cd":   {As: "role"},
				"inst_id": {FromClaim: "institution"},
			},
			Response: map[string]mapping.Field{
				"[].prsn_nm": {As: "name"},
				"[].rl_cd":   {As: "role"},
				"[].kw_lst":  {As: "topics"},
				"[].emp_no":  {Hide: true},
			},
		},
	}}
	target := mapping.Target{Name: "directory", URL: directoryURL, Label: "AI4X research directory"}
	auth := mapping.AuthProfile{Name: "directory", Type: mapping.Bearer, Secret: "directory-token", Targets: []string{"directory"}}
	policy := access.Policy{Name: "researchers", Roles: []string{"researcher"}}
	client := clientapp.Client{Name: "assistant", Prompt: "Keep what the tool said apart from your own words."}
	research := toolset.Toolset{
		Name:       "research",
		Prompt:     "Answer questions about researchers from the directory, and name the source.",
		PayloadLog: payloadlog.Config{Enabled: true},
		Mappings: []toolset.Binding{
			{Mapping: "directory", Target: "directory", Auth: "directory", Policy: "researchers", Include: []string{"pplSrch"}},
		},
		Clients: []toolset.Assignment{{Client: "assistant", UseClientPrompt: true}},
	}
	key := clientapp.Key{Name: "quickstart", Claims: access.Claims{
		Roles:  []string{"researcher"},
		Custom: map[string]access.Values{"institution": {"ai4x"}},
	}}

	err = admin.Atomically(ctx, func(admin *toolset.Admin) (err error) {
		if _, err := admin.Mappings().Put(ctx, directory); err != nil {
			return err
		}
		if _, err := admin.Targets().Put(ctx, target); err != nil {
			return err
		}
		if _, err := admin.AuthProfiles().Put(ctx, auth); err != nil {
			return err
		}
		if _, err := admin.Policies().Put(ctx, policy); err != nil {
			return err
		}
		if _, err := admin.Clients().Put(ctx, client); err != nil {
			return err
		}
		if _, err := admin.Toolsets().Put(ctx, research); err != nil {
			return err
		}
		_, secret, err = admin.Keys("assistant").Create(ctx, key)
		return err
	})
	return secret, err
}
