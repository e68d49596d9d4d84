#[test]
fn operators_read_what_is_recorded() {
    trycmd::TestCases::new().case("tests/transcripts/*.trycmd");
}

#[test]
fn string_forms_of_values_give_the_same_plan() {
    let transcript = |scenario| {
        let mut player = muster_simulator::Player::default();
        player.play(include_str!("scenarios/cluster.yml")).unwrap();
        player.play(scenario).unwrap()
    };
    assert_eq!(
        transcript(include_str!("scenarios/string_values.yml")),
        transcript(include_str!("scenarios/typed_values.yml"))
    );
}
