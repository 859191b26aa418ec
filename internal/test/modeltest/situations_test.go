package modeltest

// A situation is one that a run must reach, or its passing would say little.
type situation string

const (
	callSent           situation = "a call reaches its target"
	callWithCredential situation = "a call carries a credential"
	functionCalled     situation = "a call reaches a function"
	callByKey          situation = "a call is made with a key"
	callByUUID         situation = "a tool is called by its UUID"
	callOffline        situation = "a call is told that its tool is offline"
	keyStopped         situation = "a key has stopped working"
	ruleGone           situation = "an active tool's policy is gone"

	clashRefused    situation = "a save would introduce a clash"
	clashLeft       situation = "a republish has left a clash"
	clashTolerated  situation = "a toolset with a clash is saved"
	clashWithParked situation = "a quarantined tool keeps a contested name"
	overlongName    situation = "a republish has left an overlong name"
	nameReused      situation = "a deleted publisher's name is reused"

	toolRenamed      situation = "a tool is renamed"
	endpointRestored situation = "a dropped endpoint returns"
	rulesRestored    situation = "a tool returns with its rules"
	methodChanged    situation = "a tool is held for its new method"
	heldReleased     situation = "a held tool is left out"

	offlineRenamed     situation = "a quarantined tool is renamed"
	offlineReturned    situation = "a quarantined tool is reactivated"
	quarantineFollowed situation = "a quarantine follows its tool"
	coveredWhenNew     situation = "a fresh identity comes under a quarantine"
	coveredWhenBack    situation = "a reactivated tool comes under a quarantine"
	coveredWhenMoved   situation = "a retargeted or republished tool comes under a quarantine"
	coveredBySpelling  situation = "another spelling of a URL comes under a quarantine"
	coveredAfterClear  situation = "a quarantine whose row was cleared covers a tool"
	peersIncluded      situation = "Security includes a peer"
	quarantineLifted   situation = "Security lifts a quarantine"
	ownerCannotLift    situation = "an owner tries to lift a quarantine"

	askedAgain        situation = "a call that waits is repeated"
	approvedCallSent  situation = "an approved call is sent"
	approvalUsedUp    situation = "a call whose approval is used waits again"
	approvalVoided    situation = "a call that has changed since its approval waits again"
	denialTold        situation = "a denied call is told why"
	voidNotDecided    situation = "an approver tries a request that is void"
	ownCallNotDecided situation = "an approver tries her own call"

	otherTenantActor  situation = "an actor tries another tenant"
	otherTenantTool   situation = "another tenant's tool is named"
	otherOwnerTool    situation = "another publisher's tool is named"
	closedToPublisher situation = "a publisher tries what is not open to its toolset"
	refusedInUse      situation = "what is in use is not deleted"
	rolledBack        situation = "an acceptable write is rolled back"
	replicaBehind     situation = "a replica catches up with several changes"
)

func situations() []situation {
	return []situation{
		callSent, callWithCredential, functionCalled, callByKey, callByUUID, callOffline, keyStopped, ruleGone,
		clashRefused, clashLeft, clashTolerated, clashWithParked, overlongName, nameReused,
		toolRenamed, endpointRestored, rulesRestored, methodChanged, heldReleased,
		offlineRenamed, offlineReturned, quarantineFollowed, coveredWhenNew, coveredWhenBack, coveredWhenMoved,
		coveredBySpelling, coveredAfterClear, peersIncluded, quarantineLifted, ownerCannotLift,
		askedAgain, approvedCallSent, approvalUsedUp, approvalVoided, denialTold, voidNotDecided, ownCallNotDecided,
		otherTenantActor, otherTenantTool, otherOwnerTool, closedToPublisher, refusedInUse, rolledBack, replicaBehind,
	}
}

// A tally counts the situations that arose.
type tally map[situation]int

func (s tally) note(what situation, arose bool) {
	if arose {
		s[what]++
	}
}

func (s tally) noteChange(was tool, t *tool, offline bool) {
	renamed, returned := was.active && t.active && was.name != t.name, !was.active && t.active
	s.note(toolRenamed, renamed)
	s.note(offlineRenamed, renamed && offline)
	s.note(offlineReturned, returned && offline)
	s.note(endpointRestored, returned && was.missing)
	s.note(rulesRestored, returned && t.own != rules{})
	s.note(methodChanged, !was.held && t.held)
	s.note(heldReleased, was.held && !t.held)
}

func (s tally) noteCovered(was tool, t, first *tool, firstCleared bool) {
	s.note(coveredWhenNew, was.id == "")
	s.note(coveredWhenBack, was.id != "" && !was.active)
	s.note(coveredWhenMoved, was.active)
	s.note(coveredBySpelling, t.target != nil && t.operation == first.operation && t.target.is.url != first.target.is.url)
	s.note(coveredAfterClear, firstCleared)
}
