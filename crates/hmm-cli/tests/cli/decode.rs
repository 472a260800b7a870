use crate::support::{Folder, cells, coin};

#[test]
fn writes_the_users_ids_and_times_with_the_probabilities() {
    let folder = Folder::with_model(&coin());
    folder.write("data.csv", "id,time,y\n=A1,2001,1\n=A1,2002,0\n-3,2001,0\n");
    let rows = cells(&folder.output("decode --model model.json data.csv"));
    assert_eq!(rows[0].join(","), "id,time,viterbi,smoothed_1,smoothed_2,filtered_1,filtered_2");
    let keys: Vec<_> = rows[1..].iter().map(|row| row[..3].join(" ")).collect();
    assert_eq!(keys, ["-3 2001 1", "'=A1 2001 2", "'=A1 2002 2"]);
    let number = |column: usize| rows[2][column].parse::<f64>().unwrap();
    assert!((number(3) - 0.084 / (0.084 + 0.294)).abs() < 1e-12);
    assert!((number(5) - 0.125).abs() < 1e-12);
}
