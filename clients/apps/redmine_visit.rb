# frozen_string_literal: true

# Uses Redmine as its administrator would, without a web server.
ActionController::Base.allow_forgery_protection = false
ActiveJob::Base.queue_adapter = :inline
User.find_by!(login: 'admin').update!(must_change_passwd: false)

browser = ActionDispatch::Integration::Session.new(Rails.application)
send_form = lambda do |verb, path, params|
  status = browser.public_send(verb, path, params: params)
  raise "#{verb} #{path} gave #{status}" unless status == 302
end

hostile = "Login fails for ' OR 1=1 --"
send_form.call(:post, '/login', username: 'admin', password: 'admin')
send_form.call(:post, '/projects', project: { name: "Ann's garden", identifier: 'garden' })
send_form.call(:post, '/projects/garden/memberships', membership: { user_ids: [1], role_ids: [Role.givable.first.id] })
send_form.call(:post, '/projects/garden/versions', version: { name: '1.0', effective_date: '2030-01-01' })
send_form.call(:post, '/custom_fields', type: 'IssueCustomField', custom_field: {
                 name: 'Cost', field_format: 'float', is_for_all: 1, is_filter: 1, tracker_ids: Tracker.ids
               })
send_form.call(:post, '/projects/garden/issues', issue: { subject: hostile, assigned_to_id: 1, fixed_version_id: 1 })
send_form.call(:post, '/projects/garden/issues', issue: { subject: 'Dig', parent_issue_id: 1, custom_field_values: { 1 => '2.5' } })
send_form.call(:patch, '/issues/1', issue: { notes: 'See #2; 100% sure', status_id: 2 })
send_form.call(:post, '/time_entries', time_entry: { issue_id: 2, hours: 1.5, activity_id: TimeEntryActivity.first.id })
send_form.call(:put, '/projects/garden/wiki/Start', content: { text: "h1. Plan\n\n[[Seeds]] #1" })
send_form.call(:post, '/projects/garden/news', news: { title: 'Spring', description: hostile })

%w[
  / /my/page /my/account /projects /activity /news /admin/projects /users?name=o'brien /users/1 /roles/permissions
  /workflows /groups /issues/1 /issues/2 /issues.csv /issues.atom /time_entries /time_entries/report?criteria[]=user
  /projects/garden /projects/garden/settings /projects/garden/roadmap /projects/garden/wiki/Start
  /projects/garden/wiki/index /projects/garden/issues/report /projects/garden/issues/gantt
  /projects/garden/issues/calendar /projects/garden/files /versions/1 /issues/auto_complete?q=dig
  /search?q=login+'+or+1=1 /search?q=dig&all_words=&titles_only=1&open_issues=1
  /issues?set_filter=1&status_id=*&group_by=tracker&sort=priority:desc,updated_on&t[]=spent_hours
  /issues?set_filter=1&subject=~fails&assigned_to_id=me&created_on=>t-7
  /issues?set_filter=1&cf_1=>=1&sort=cf_1&c[]=cf_1&c[]=last_notes&c[]=total_spent_hours
  /issues?set_filter=1&watcher_id=me&fixed_version_id=!*&relates=!*&parent_id=~1
  /issues?set_filter=1&member_of_group=*&assigned_to_role=!3&updated_by=me&attachment=!*
].each do |path|
  status = browser.get(path.gsub('>', '%3E'))
  raise "GET #{path} gave #{status}" unless status == 200
end

send_form.call(:delete, '/projects/garden', confirm: 'garden')
raise 'the project is still there' if Project.exists?
