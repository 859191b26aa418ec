package discovery

import (
	"strings"
	"sync"
)

const stopWords = `a an the this that these those it its i me my we us our you your he she his her they them their s t
	is are was were be been being am do does did has have had can could will would should may might must
	of in on at to for from by with into onto as and or but if so than then there here about
	please want need some any just no not`

// actions holds, on each line, verbs that APIs use, and then the words with which
// people ask for the same. They count where a query says what to do.
const actions = `
get read retrieve fetch show describe: look_up look see view inspect check display obtain download open find tell load
get read retrieve fetch: pull_up examine review print discover what which who how whether when where is are does did has
list: show see view display browse enumerate find what which who how get fetch
search find query: look_for look_up locate filter
create add new post insert: make set_up define register start begin open submit send generate provision spin_up launch
create add new post: run kick_off build issue write upload ask request schedule book grant give record log save store
create add new: establish produce publish place draft compose mint reserve declare
add assign attach apply: put give grant bring link include enroll subscribe invite join share enable append associate
update modify patch edit change set: rename adjust alter amend correct fix tweak revise raise lower increase decrease
update modify patch edit: reduce bump extend move configure make mark promote demote switch toggle resize reassign add
replace put set update: overwrite rewrite swap reset substitute
delete remove: erase destroy drop purge wipe clear discard revoke cancel get_rid take_down tear_down disconnect
delete remove: uninstall trash clean_up throw_away retire unregister deregister dismiss scrap forget undo lift
remove unassign detach: take unlink unsubscribe revoke kick stop leave withdraw exclude strip
cancel stop terminate: abort halt kill end interrupt call_off
watch subscribe stream: monitor follow track observe listen tail keep_an_eye get_notified be_notified
enable activate: turn_on switch_on resume
disable deactivate: turn_off switch_off suspend pause
copy duplicate clone:
move transfer: relocate
send post execute: deliver submit trigger invoke call run
complete finish finalize: wrap_up
accept approve confirm: allow answer
reject decline deny: refuse turn_down
validate verify check: test`

// synonyms holds, in the same form, words that count anywhere in a query.
const synonyms = `
user member: person people someone somebody colleague coworker teammate employee staff customer who
me my self current: own mine myself
organization org: company
application app: bot
message: mail email reply text
comment note: remark
file attachment document:
image picture photo:
audio sound speech voice:
video: clip movie
folder directory:
configuration config setting preference: option
permission access: allowed privilege right
info information detail: profile
item entry record row: object
list collection all: every everything each
bulk batch: several multiple many
watch: notified monitor
status state: progress finished succeeded failed health healthy ready
usage: use used consume consumption
limit quota: cap maximum threshold
count: many number
cost price spend: bill
certificate cert:
authentication auth login: sign_in log_in
logout: sign_out log_out
credential token key: password
invite invitation:
alert notification: warning
repository repo:
database db:
identifier id:
administrator admin:
statistic stat metric:
environment env:
parameter param:
tag label:
group team:
type kind category:
history log:
job run task:`

// A thesaurus gives, for a stem or a phrase of stems joined by "_", the stems that
// a tool may have in its place.
type thesaurus map[string][]string

func newThesaurus(table string) thesaurus {
	stems := func(text string) (found []string) {
		for phrase := range strings.FieldsSeq(text) {
			parts := strings.Split(phrase, "_")
			for i := range parts {
				parts[i] = stem(parts[i])
			}
			found = append(found, strings.Join(parts, "_"))
		}
		return found
	}
	t := thesaurus{}
	for line := range strings.Lines(table) {
		api, _, _ := strings.Cut(line, ":")
		for _, asked := range stems(strings.Replace(line, ":", " ", 1)) {
			t[asked] = append(t[asked], stems(api)...)
		}
	}
	return t
}

// lookup returns the entry of the longest phrase that stems begin with, and its length.
func (t thesaurus) lookup(stems []string) (synonyms []string, length int) {
	const longestPhrase = 3
	for length = min(longestPhrase, len(stems)); length > 0; length-- {
		if synonyms = t[strings.Join(stems[:length], "_")]; synonyms != nil {
			break
		}
	}
	return synonyms, length
}

type english struct {
	stop              map[string]bool
	actions, synonyms thesaurus
}

var vocabulary = sync.OnceValue(func() english {
	e := english{stop: map[string]bool{}, actions: newThesaurus(actions), synonyms: newThesaurus(synonyms)}
	for word := range strings.FieldsSeq(stopWords) {
		e.stop[word] = true
	}
	return e
})
